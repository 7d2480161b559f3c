id: docker
name: Docker, or Podman as docker

tools:
  health:
    description: Wait until a container's health check passes.
    parameters:
      name: {required: true, description: "The container's name, or its Id to pin one container", pattern: '[^-].*'}
    command: [docker, inspect, --type, container, --format, "{{json .State}}", "{args.name}"]
    adapter: container-state
    unreadable:
      - {when: 'not reachable and matches(command.stderr, "(?i)no such (container|object)")', as: missing}
      - {when: not reachable and "permission denied" in command.stderr, as: denied}
      - when: Status == "running" and (not has(Health) or Health.Status in ["none", ""])
        as: denied
        text: "{args.name} has no health check; give it one, or watch its port or URL instead"
    watch:
      until: Status == "running" and Health.Status == "healthy"
      # Pausing sets unhealthy too, and one passing probe mends it, so it has to last while running.
      # Podman says stopped until it has cleaned up, or has restarted the container.
      fail_when: >-
        Status in ["exited", "dead"] or (Status == "stopped" and unchanged(Status) >= 4)
        or (Status == "running" and Health.Status == "unhealthy" and unchanged([Status, Health.Status]) >= 4)
      every: 5s
      max_cycles: off
      progress:
        - {when: Status == "paused", text: "paused: waiting for a person to unpause it"}
        - {when: Status == "running", text: "{poll.Health.Status}"}
        - {when: has(Status), text: "{poll.Status}"}
