#!/usr/bin/env bash
# Runs a command beside a private single-node Slurm on loopback. Needs root and Debian's slurm-wlm and munge.
#   tests/runner/with_slurm.sh .venv/bin/pytest -m slow tests/runner/test_slurm.py
set -euo pipefail
dir=$(mktemp -d)
chmod 755 "$dir"
trap 'scancel --me || true; kill $(jobs -p); wait; rm -rf "$dir"' EXIT

export SLURM_CONF=$dir/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=evbench
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$dir/munge.socket,cred_expire=10
SlurmUser=root
StateSaveLocation=$dir
SlurmdSpoolDir=$dir
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

mungekey --create --keyfile "$dir/munge.key"
munged --foreground --force --key-file "$dir/munge.key" --socket "$dir/munge.socket" \
  --pid-file "$dir/munge.pid" --seed-file "$dir/munge.seed" &>"$dir/munge.log" &
sleep 1
slurmctld -D &>"$dir/slurmctld.log" &
slurmd -D -N localhost &>"$dir/slurmd.log" &
for _ in {1..30}; do
  if [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]; then
    "$@"
    exit
  fi
  sleep 1
done
tail "$dir"/*.log >&2
exit 1
