# Grid Engine. Add --dry-run to see the job script.
jobqueue:
  sge:
    cores: 8                # per job; each core runs one worker
    memory: 32GB            # per job
    walltime: "03:00:00"    # workers retire before it, and new jobs take over
    n-workers: 32           # the most workers at once; --workers overrides it

    # Sites name their own resources, so `cores` and `memory` must be asked for again here.
    resource-spec: h_vmem=4G    # per core; `qconf -sc` lists the names
    job-extra-directives:
      - -pe smp 8           # `qconf -spl` lists the parallel environments
      - -S /bin/bash
      - -V                  # jobs inherit your environment

    # queue: all.q
    # project: my-project
    # interface: ib0        # a network that the login and compute nodes share
