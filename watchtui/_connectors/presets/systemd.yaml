id: systemd
name: systemd

tools:
  unit:
    description: Wait until a unit is up or, if it is a oneshot, until it has been seen to run and succeed.
    parameters:
      name: {required: true, description: The unit's name, pattern: '[^-*?\[\s][^*?\[\s]*'}
      scope: {description: '"user" for one of your own units', pattern: user|system}
    command:
      - systemctl
      - ["--{args.scope}"]
      - show
      - "{args.name}"
      - -p
      - LoadState,ActiveState,SubState,Result,Type,Job,InvocationID,ExecMainStatus,ConditionResult,NRestarts,StateChangeTimestampMonotonic
    adapter: systemd-unit
    # systemctl exits 0 for any name. A unit whose file was removed may still be running.
    unreadable:
      - when: matches(text, "(?m)^LoadState=not-found$") and matches(text, "(?m)^ActiveState=inactive$")
        as: missing
        text: there is no unit {args.name}
      - when: matches(text, "(?m)^LoadState=(masked|bad-setting|error)$") and matches(text, "(?m)^ActiveState=inactive$")
        as: denied
        preset_only: true
        text: "{args.name} is masked, or its file has an error"
    watch:
      capture:
        active: (?m)^ActiveState=(\S+)
        sub: (?m)^SubState=(\S+)
        result: (?m)^Result=(\S+)
        type: (?m)^Type=(\S+)
        job: (?m)^Job=([1-9]\S*)
        invocation: (?m)^InvocationID=(\S*)
        status: (?m)^ExecMainStatus=(\S+)
        left_over: (?m)^LeftOver=(.+)
        restarts: (?m)^NRestarts=(\S+)
      # While a job is queued, the state is the old one. A service in a crash loop is active for moments at a time.
      # A oneshot that never ran looks like one that succeeded, so the watch has to see it move: to another state,
      # there and back (it has been inactive for less long than it has been watched), or to a new invocation.
      # One that was stopped by hand may say "success" too, but its status is that of SIGTERM.
      until: |-
        not has(captured.job) and not has(captured.left_over) and (
          (captured.active == "active" and (default(captured.restarts, 0) == 0
            or unchanged([captured.active, captured.restarts]) >= 10))
          or (captured.active == "inactive" and captured.result == "success" and captured.type == "oneshot"
            and default(captured.status, 0) != 15
            and (changed(captured.active) or unchanged(captured.active) < unchanged(has(captured.active))
              or (captured.invocation != "" and changed(captured.invocation)))))
      fail_when: >-
        not has(captured.job) and not has(captured.left_over)
        and (captured.active == "failed" or captured.result == "exec-condition")
      every: 2s
      max_cycles: off
      progress:
        - {when: has(captured.job), text: a start or stop is queued or under way}
        - {when: has(captured.left_over), text: "{captured.active}: {captured.left_over}"}
        - {when: captured.active == "inactive" and captured.status == 15, text: "stopped: waiting for it to be started again"}
        - {when: captured.active == "inactive", text: "inactive: waiting for it to be started"}
        - {when: has(captured.sub), text: "{captured.active} ({captured.sub})"}
      message:
        - {when: has(captured.sub) and has(captured.active), text: "{label}: done: {captured.active} ({captured.sub})"}
      fail_message:
        - {when: captured.result == "exec-condition", text: "{label}: skipped by its ExecCondition, so it did not run"}
        - {when: captured.active == "failed" and has(captured.result), text: "{label}: failed: {captured.result}"}
