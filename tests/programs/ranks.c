/* Rank 1 has four times the work of each other rank, which wait for it. */
#include "work.h"

#include <mpi.h>
#include <whyslow.h>

APART static void solve(double seconds) {
    WORK(seconds);
}

int main(int count, char **words) {
    int rank, sum;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        whyslow_tic("step");
        solve(rank == 1 ? 0.04 : 0.01);
        whyslow_toc();
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
