#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *fault = rank == 1 && argc > 1 ? argv[1] : "";
    if (strcmp(fault, "exit") == 0) return 3;
    if (strcmp(fault, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 0);
    int own = rank + 1;
    MPI_Reduce(&own, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%d ranks sum to %d\n", size, sum);
    return MPI_Finalize();
}
