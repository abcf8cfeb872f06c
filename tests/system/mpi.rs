//! Real MPI programs, and the other ways in which a step's tasks find each other.

use crate::harness::{PROMPT_REQUEUE, add_to_default, in_lab, with_users};
use crate::lab::Lab;

/// Builds `./mpich` and `./openmpi` from `sum.c`.
fn build_with_debians(lab: &Lab) {
    lab.needs("Debian's MPICH and Open MPI", "command -v mpicc.mpich && command -v mpicc.openmpi");
    lab.script("sum.c", include_str!("sum.c"));
    lab.sh("for mpi in mpich openmpi; do mpicc.$mpi -Wall -Wextra -Werror -o $mpi sum.c; done");
}

/// Builds `./openmpi5` with the conda environment that `OPENMPI5_PREFIX` names, and returns that.
fn build_with_conda_forges(lab: &Lab) -> String {
    let prefix = std::env::var("OPENMPI5_PREFIX").unwrap_or_default();
    let probe =
        format!("'{prefix}/bin/ompi_info' --version | grep '^Open MPI v5' && [ '{prefix}' ]");
    lab.needs("conda-forge's Open MPI 5 in OPENMPI5_PREFIX", &probe);
    lab.script("sum.c", include_str!("sum.c"));
    lab.sh(&format!("OMPI_CC=gcc '{prefix}/bin/mpicc' -o openmpi5 sum.c"));
    prefix
}

/// The lab has mounts of its own.
fn hide_system_libpmix(lab: &Lab) {
    let listed = r"ldconfig -p | sed -n 's/.*libpmix.so.2 .*=> //p'";
    lab.sh(&format!("for library in $({listed}); do mount --bind /dev/null $library; done"));
}

#[track_caller]
fn assert_one_world_of_four(lab: &Lab, launch: &str) {
    for nodes in [1, 2] {
        lab.attempt(&format!("sbatch -W -N{nodes} -n4 -o sum -e errors --wrap '{launch}'"));
        let errors = lab.read("errors");
        assert_eq!(lab.read("sum"), "4 ranks sum to 10\n", "{launch} on {nodes}: {errors}");
    }
}

#[test]
fn debians_mpich_and_open_mpi_make_one_world() {
    in_lab(|lab| {
        build_with_debians(lab);
        for launch in [
            "srun ./mpich",
            "srun ./openmpi",
            "srun --mpi=pmi2 ./mpich",
            "srun --mpi=pmix_v4 ./openmpi",
            "mpirun.mpich ./mpich",
            // In /tmp, the root of a user namespace would meet the real one's session folder.
            "TMPDIR=$PWD mpirun.openmpi --allow-run-as-root --bind-to none ./openmpi",
        ] {
            assert_one_world_of_four(lab, launch);
        }
        assert_eq!(lab.sh("srun --mpi=pmix ./openmpi"), "1 ranks sum to 1");
        assert_eq!(lab.sh("srun -n2 --mpi=none ./mpich"), "1 ranks sum to 1\n1 ranks sum to 1");
        assert!(lab.refused("srun --mpi=lam true").contains("Invalid MPI type 'lam'"));
    });
}

#[test]
fn conda_forges_open_mpi_5_makes_one_world() {
    in_lab(|lab| {
        let prefix = build_with_conda_forges(lab);
        lab.needs("the system's libpmix", "ldconfig -p | grep libpmix.so.2");
        assert_one_world_of_four(lab, "srun ./openmpi5");
        assert_eq!(
            lab.sh("mkdir tmp; TMPDIR=$PWD/tmp srun -n4 ./openmpi5; ls tmp"),
            "4 ranks sum to 10"
        );
        hide_system_libpmix(lab);
        assert_one_world_of_four(lab, &format!("CONDA_PREFIX=\"{prefix}\" srun ./openmpi5"));
    });
}

#[test]
fn without_libpmix_no_rank_runs_alone_and_other_programs_still_run() {
    in_lab(|lab| {
        build_with_conda_forges(lab);
        build_with_debians(lab);
        hide_system_libpmix(lab);
        let (succeeded, output, errors) = lab.attempt("srun -n4 ./openmpi5");
        assert!(!succeeded && output.is_empty(), "{output}");
        assert!(errors.contains("the tasks need PMIx, which is not available"), "{errors}");
        assert!(lab.refused("srun --mpi=pmix true").contains("libpmix.so.2"));
        assert!(!lab.sh("srun --mpi=list").contains("pmix"));
        assert_one_world_of_four(lab, "srun ./mpich");
    });
}

#[test]
fn a_rank_that_fails_or_aborts_ends_those_that_wait_for_it() {
    in_lab(|lab| {
        build_with_debians(lab);
        for program in ["mpich", "openmpi"] {
            for fault in ["exit", "abort"] {
                let errors = lab.refused(&format!("timeout 100 srun -n2 ./{program} {fault}"));
                assert!(
                    errors.contains("srun: Terminating StepId="),
                    "{program} {fault}: {errors}"
                );
            }
        }
        assert_eq!(lab.sh("drain; ls /dev/shm | sed -n /vader/p"), "");
        assert!(!lab.states().contains("CANCELLED"), "{}", lab.states());
    });
}

#[test]
fn only_ranks_get_the_variables_of_ranks() {
    in_lab(|lab| {
        let count = "env | grep -cE '^PMIX?_(RANK|FD|NAMESPACE|SERVER_URI)' || true";
        lab.script("count", &format!("#!/bin/sh\n{count}"));
        lab.script("submit", "#!/bin/sh\n[ $PMI_RANK = 0 ] || sbatch -Q -W -n1 -o seen count");
        assert_eq!(lab.sh("srun ./count; srun -n2 ./submit; cat seen"), "0\n0");
        add_to_default(lab, "MpiDefault=none");
        assert_eq!(lab.sh("drain; scontrol reconfigure; srun -n2 ./count"), "0\n0");
    });
}

/// As torchrun's: the first node serves if its name is this host's, and every task connects.
const RENDEZVOUS: &str = r#"#!/usr/bin/python3
import os, socket, sys, time
head, rank = sys.argv[1], int(os.environ["SLURM_PROCID"])
assert socket.gethostbyname(head) == socket.gethostbyname(socket.gethostname())
if rank == 0:
    server = socket.create_server((head, 0))
    os.symlink(str(server.getsockname()[1]), "port")
    print("met", server.accept()[0].recv(99).decode())
else:
    while not os.path.islink("port"):
        time.sleep(0.02)
    said = "{SLURMD_NODENAME} from {SLURM_LAUNCH_NODE_IPADDR}".format_map(os.environ)
    socket.create_connection((head, int(os.readlink("port")))).sendall(said.encode())
"#;

#[test]
fn tasks_meet_at_the_first_name_of_the_node_list() {
    with_users(|lab| {
        lab.needs("Python, and a host name that resolves", "python3 -V && getent hosts $HOSTNAME");
        lab.script("meet", RENDEZVOUS);
        lab.script("job", "#!/bin/sh\nsrun ./meet $(scontrol show hostnames | head -1)");
        let hosts = lab.sh("mount --make-rshared /; cat /etc/hosts");
        lab.share();
        assert_eq!(lab.sh("as bin sbatch -Q -W -N2 -o out job; cat out"), "met n2 from 127.0.0.1");
        assert_eq!(lab.sh("cat /etc/hosts"), hosts);
    });
}

#[test]
fn a_job_with_names_of_its_own_still_submits_and_requeues() {
    in_lab(|lab| {
        add_to_default(lab, PROMPT_REQUEUE);
        let job = "#!/bin/sh\n[ $SLURM_RESTART_COUNT ] || { scontrol requeue 1; sleep 300; }\n\
                   sbatch -Q -W -n2 -w n2 -o inner --wrap 'getent hosts n2 | wc -l'";
        lab.script("job", job);
        assert_eq!(lab.sh("sbatch -Q -n2 job; await 1 COMPLETED; cat inner"), "1");
    });
}

#[test]
fn without_privilege_node_names_are_aliases_of_the_host() {
    with_users(|lab| {
        let own = "env SLOTLINE_STATE=$PWD/state";
        let aliases =
            lab.sh(&format!("as bin {own} srun -N2 -n2 sh -c 'cat $HOSTALIASES' | sort -u"));
        assert_eq!(aliases, lab.sh("echo n1 $HOSTNAME; echo n2 $HOSTNAME"));
    });
}

#[test]
fn ranks_exchange_values_in_the_second_version_of_pmi() {
    in_lab(|lab| {
        let rank = r#"#!/bin/bash
            ask() { printf '%-6d%s' ${#1} "$1" >&$PMI_FD; read -rN6 -u $PMI_FD n; read -rN $n -u $PMI_FD reply; }
            echo 'cmd=init pmi_version=2 pmi_subversion=0' >&$PMI_FD; read -ru $PMI_FD reply
            ask "cmd=fullinit;pmirank=$PMI_RANK;"
            ask "cmd=kvs-put;key=k$PMI_RANK;value=from;;$PMI_RANK;"
            ask 'cmd=kvs-fence;'
            ask "cmd=kvs-get;key=k$((1 - PMI_RANK));"; echo "$reply"
            ask 'cmd=finalize;'"#;
        lab.script("rank", rank);
        assert_eq!(
            lab.sh("srun -n2 -l --mpi=pmi2 ./rank | sort"),
            "0: cmd=kvs-get-response;rc=0;found=TRUE;value=from;;1;\n\
             1: cmd=kvs-get-response;rc=0;found=TRUE;value=from;;0;"
        );
    });
}

#[test]
fn a_rank_that_garbles_a_pmi_message_is_hung_up_on() {
    in_lab(|lab| {
        let rank = "#!/bin/bash\necho 'cmd=init pmi_version=2' >&$PMI_FD; read -u $PMI_FD\n\
                    printf garble >&$PMI_FD; cat <&$PMI_FD";
        lab.script("rank", rank);
        let errors = lab.sh("timeout 60 srun --mpi=pmi2 ./rank 2>&1");
        assert!(errors.contains("starts with \"garble\""), "{errors}");
    });
}
