/* An NSS module that knows the user ada (5000), who is in the group lab (5001). While the file
 * DOWN "passwd" or DOWN "group" exists, that kind of lookup fails as when a server is away. */
#include <errno.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

static enum nss_status answer(const char *down, int known, int *error) {
    if (access(down, F_OK) == 0) {
        *error = EAGAIN;
        return NSS_STATUS_TRYAGAIN;
    }
    return known ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}

enum nss_status _nss_lab_getpwuid_r(uid_t uid, struct passwd *user, char *buffer, size_t size, int *error) {
    *user = (struct passwd){"ada", "x", 5000, 1, "", "/", "/bin/sh"};
    return answer(DOWN "passwd", uid == 5000, error);
}

enum nss_status _nss_lab_getpwnam_r(const char *name, struct passwd *user, char *buffer, size_t size, int *error) {
    return _nss_lab_getpwuid_r(strcmp(name, "ada") ? 0 : 5000, user, 0, 0, error);
}

enum nss_status _nss_lab_getgrgid_r(gid_t gid, struct group *group, char *buffer, size_t size, int *error) {
    static char *members[] = {"ada", 0};
    *group = (struct group){"lab", "x", 5001, members};
    return answer(DOWN "group", gid == 5001, error);
}

enum nss_status _nss_lab_getgrnam_r(const char *name, struct group *group, char *buffer, size_t size, int *error) {
    return _nss_lab_getgrgid_r(strcmp(name, "lab") ? 0 : 5001, group, 0, 0, error);
}

enum nss_status _nss_lab_initgroups_dyn(const char *name, gid_t own, long *count, long *size,
                                        gid_t **groups, long limit, int *error) {
    enum nss_status status = answer(DOWN "group", !strcmp(name, "ada"), error);
    if (status == NSS_STATUS_SUCCESS && *count < *size)
        (*groups)[(*count)++] = 5001;
    return status;
}
