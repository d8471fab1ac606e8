# Snakemake 7 on Vagus: snakemake --profile THIS_FOLDER
cluster: vagus_submit.py
cluster-status: vagus_status.py
cluster-cancel: vagus_cancel
jobs: 1000
max-jobs-per-second: 100
max-status-checks-per-second: 20
latency-wait: 30

# Snakemake would guess a size. With none, Vagus learns what each rule needs.
default-resources: [mem_mb=0, disk_mb=0]
