id: slurm
name: Slurm, through sacct

tools:
  job:
    description: Wait for a job, or every task of an array, to end. Only COMPLETED with no failed step holds.
    parameters:
      id: {required: true, description: "The job's id, or 123_4 for one task of an array", pattern: '[0-9]+([_+][0-9]+)?'}
    # One row for each job or task, and none for steps, which complete while their job still runs.
    command: [sacct, -j, "{args.id}", -X, -n, -P, -o, "JobID,State,ExitCode,DerivedExitCode"]
    adapter: sacct-rows
    unreadable:
      - {when: '"accounting storage is disabled" in command.stderr', as: denied, text: this cluster keeps no accounts}
      - {when: text == "" and "error" in command.stderr, as: down, text: sacct printed an error and no rows}
      - {when: text == "", as: missing, text: "sacct knows no job {args.id}: not yet, or not one that you may see"}
    watch:
      capture:
        state: '^[^|]*\|([A-Z_]+)'
      until: 'matches(text, "\A(?:[^|\n]+\|COMPLETED\|0:0\|(?:0:0)?(?:\n|\Z))++\Z")'
      # Every row has ended and not all of them well. A job that was preempted or lost its node may be requeued, so
      # that has to last.
      fail_when: |-
        matches(text, "\A(?:[^|\n]+\|(?:COMPLETED|FAILED|CANCELLED|TIMEOUT|OUT_OF_MEMORY|BOOT_FAIL|DEADLINE|NODE_FAIL|PREEMPTED)\b.*(?:\n|\Z))++\Z")
        and matches(text, "(?m)^[^|\n]+\|(?!COMPLETED)|\|[0-9]*[1-9][0-9]*:|:0*[1-9]")
        and (not matches(text, "\|(?:NODE_FAIL|PREEMPTED)") or unchanged(text) >= 25)
      # sacct's manual asks not to be called in tight loops.
      every: 30s
      max_cycles: off
      progress:
        - when: 'matches(text, "\|(?:REQUEUE_HOLD|SPECIAL_EXIT|RESV_DEL_HOLD)")'
          text: "held: waiting for a person to release it"
        - {when: '"|REVOKED" in text', text: another cluster of the federation has taken the job}
        - {when: '"|RUNNING" in text', text: RUNNING}
        - {when: '"|PENDING" in text', text: "PENDING; squeue tells why, and whether it is held"}
        - {when: has(captured.state), text: "{captured.state}"}
      fail_message:
        - when: 'matches(text, "\A(?:[^|\n]+\|COMPLETED\|.*(?:\n|\Z))++\Z") and matches(text, "\|[0-9]*[1-9][0-9]*:|:0*[1-9]")'
          text: "{label}: COMPLETED, but one of its steps failed: {poll._raw}"
