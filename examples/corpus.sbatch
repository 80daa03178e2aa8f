#!/bin/sh
# One shard of a corpus for each task of a Slurm job array, numbered from 0:
#
#     sbatch --array=0-99 corpus.sbatch encode --manifest wav.scp --model DIR --out-dir OUT
#
# Submit it again to finish what killed tasks left. For GPUs, add --gpus=1.
#SBATCH --job-name=clattn
#SBATCH --requeue
#SBATCH --open-mode=append

# PoCL would otherwise start a thread for every core of the node. The name depends on its version.
export POCL_MAX_PTHREAD_COUNT="${SLURM_CPUS_PER_TASK:-1}" POCL_CPU_MAX_CU_COUNT="${SLURM_CPUS_PER_TASK:-1}"
exec "${CLATTN:-clattn}" "$@" --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}"
