id: docker
name: Docker, or Podman as docker

tools:
  health:
    description: Wait until a container's health check passes or, if it has none, until it exits with 0.
    parameters:
      name: {required: true, description: "The container's name, or its Id to pin one container", pattern: '[^-].*'}
    command: [docker, inspect, --type, container, --format, "{{json .State}}", "{args.name}"]
    adapter: container-state
    unreadable:
      - {when: 'not reachable and matches(command.stderr, "(?i)no such (container|object)")', as: missing}
      - {when: not reachable and "permission denied" in command.stderr, as: denied}
    watch:
      # A container with no health check is taken for a job, and one with a check for a service.
      # Podman says stopped until it has cleaned up, or has restarted the container.
      until: >-
        (Status == "running" and Health.Status == "healthy")
        or ((Status == "exited" or (Status == "stopped" and unchanged(Status) >= 4)) and not has(LeftOver)
        and ExitCode == 0 and (not has(Health) or Health.Status in ["none", ""]))
      # Pausing sets unhealthy too, and one passing probe mends it, so it has to last while running.
      fail_when: >-
        Status == "dead"
        or ((Status == "exited" or (Status == "stopped" and unchanged(Status) >= 4)) and not has(LeftOver)
        and not (default(ExitCode, 1) == 0 and (not has(Health) or Health.Status in ["none", ""])))
        or (Status == "running" and Health.Status == "unhealthy" and not has(HealthIgnored)
        and unchanged([Status, Health.Status]) >= 4)
      every: 5s
      max_cycles: off
      progress:
        - {when: Status == "paused", text: "paused: waiting for a person to unpause it"}
        - {when: has(LeftOver), text: "{poll.LeftOver.text}"}
        - when: Status == "running" and not has(HealthIgnored) and (not has(Health) or Health.Status in ["none", ""])
          text: >-
            it has no health check, so this waits for it to exit;
            for a service, watch its port or give until: Status == "running"
        - {when: Status == "running" and has(Health.Status), text: "{poll.Health.Status}"}
        - {when: has(Status), text: "{poll.Status}"}
      message:
        - {when: 'Status in ["exited", "stopped"] and has(ExitCode)', text: "{label}: exited {poll.ExitCode}"}
      fail_message:
        - {when: Status == "exited" and OOMKilled, text: "{label}: failed: exited {poll.ExitCode}, out of memory"}
        - {when: Status == "exited" and ExitCode != 0, text: "{label}: failed: exited {poll.ExitCode}"}
