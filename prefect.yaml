# For teams with a work pool: prefect deploy --all
# DEADPAN_WORKSPACE is this workspace's path on the worker, which keeps the caches from run to run.
name: deadpan

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $DEADPAN_WORKSPACE }}"

deployments:
  - name: scheduled
    entrypoint: flows.reproduce.reproduce
    work_pool: &pool {name: deadpan}
    concurrency_limit: &single_run {limit: 1, collision_strategy: CANCEL_NEW}
    schedules:
      - {cron: "0 3 * * *", timezone: UTC}

  - name: scheduled
    entrypoint: flows.inbox.score_inbox
    parameters: {inbox: inbox, outbox: outbox}
    work_pool: *pool
    concurrency_limit: *single_run
    schedules:
      - {interval: 60}
