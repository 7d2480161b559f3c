id: kubernetes
name: Kubernetes, through kubectl

tools:
  rollout:
    description: Wait until a Deployment's current revision is fully rolled out.
    parameters:
      name:
        required: true
        description: The Deployment's name
        rewrite: {match: '^(deploy|deployments?)(\.apps)?/'}
        pattern: &no_option '[^-].*'
      namespace: &namespace {description: "By default, that of the context", pattern: *no_option}
      context: &context {description: "A context of the kubeconfig; by default, the current one", pattern: *no_option}
      revision: {type: integer, description: "A number in `kubectl rollout history`; by default, whichever is current"}
    command: [kubectl, get, deployment, "{args.name}", [-n, "{args.namespace}"], [--context, "{args.context}"], -o, json]
    unreadable: &kubectl_errors
      # A 404 from a proxy, or from a server that is no cluster, is NotFound too, but names no object.
      - when: >-
          not reachable and "(NotFound)" in command.stderr
          and "could not find the requested resource" not in command.stderr
        as: missing
      - when: >-
          not reachable and matches(command.stderr,
          "\((Forbidden|Unauthorized)\)|must be logged in|context was not found|context .* does not exist|x509: ")
        as: denied
    watch:
      # Until the controller has observed the generation, the whole status is that of the previous rollout.
      until: &rolled_out >-
        status.observedGeneration >= metadata.generation and not has(metadata.deletionTimestamp)
        and (args.revision == "" or metadata.annotations["deployment.kubernetes.io/revision"] == args.revision)
        and not any(default(c.reason, "") == "ProgressDeadlineExceeded" for c in default(status.conditions, []))
        and default(status.updatedReplicas, 0) >= spec.replicas
        and default(status.replicas, 0) <= default(status.updatedReplicas, 0)
        and default(status.availableReplicas, 0) >= default(status.updatedReplicas, 0)
      # On two polls in a row: the previous rollout's failure can linger for a moment.
      fail_when: &ended_badly >-
        (args.revision != "" and metadata.annotations["deployment.kubernetes.io/revision"] > args.revision)
        or (status.observedGeneration >= metadata.generation and not default(spec.paused, false)
        and (args.revision == "" or metadata.annotations["deployment.kubernetes.io/revision"] == args.revision)
        and any(c.reason == "ProgressDeadlineExceeded" for c in status.conditions)
        and unchanged([status.observedGeneration,
        any(default(c.reason, "") == "ProgressDeadlineExceeded" for c in default(status.conditions, []))]) > 0)
      every: 5s
      max_cycles: off
      progress:
        - {when: spec.paused, text: waiting for a person to resume the rollout}
        - when: args.revision != "" and metadata.annotations["deployment.kubernetes.io/revision"] < args.revision
          text: waiting for revision {args.revision} to be applied
        - {when: "default(status.observedGeneration, 0) < metadata.generation", text: waiting for the controller}
        - when: has(status.updatedReplicas) and has(status.availableReplicas)
          text: "{poll.status.updatedReplicas} of {poll.spec.replicas} updated, {poll.status.availableReplicas} available"
        - {when: has(spec.replicas), text: "rolling out {poll.spec.replicas} replicas"}
      message: [{when: *rolled_out, text: "{label}: rolled out, replicas: {poll.spec.replicas}"}]
      fail_message:
        - when: args.revision != "" and metadata.annotations["deployment.kubernetes.io/revision"] > args.revision
          text: "{label}: failed: a later rollout has replaced revision {args.revision}"
        - {when: *ended_badly, text: "{label}: failed: the rollout passed its progress deadline"}

  job:
    description: Wait until a Job is complete. A failed pod is no failure while retries remain.
    parameters:
      name: {required: true, description: The Job's name, rewrite: {match: '^jobs?(\.batch)?/'}, pattern: *no_option}
      namespace: *namespace
      context: *context
    command: [kubectl, get, job, "{args.name}", [-n, "{args.namespace}"], [--context, "{args.context}"], -o, json]
    unreadable: *kubectl_errors
    watch:
      until: &complete any(c.type == "Complete" and c.status == "True" for c in default(status.conditions, []))
      fail_when: &failed any(c.type == "Failed" and c.status == "True" for c in default(status.conditions, []))
      every: 5s
      max_cycles: off
      progress:
        - when: any(c.type == "Suspended" and c.status == "True" for c in status.conditions)
          text: "suspended: waiting for a person or a queue to resume it"
        - {when: status.failed > 0, text: "{poll.status.failed} failed so far"}
        - {when: status.active > 0, text: "{poll.status.active} active"}
      message: [{when: *complete, text: "{label}: the Job is complete"}]
      fail_message:
        - when: >-
            status.conditions[-1].type == "Failed" and status.conditions[-1].status == "True"
            and has(status.conditions[-1].message)
          text: "{label}: the Job failed: {poll.status.conditions.-1.message}"
        - {when: *failed, text: "{label}: the Job failed"}

  pod:
    description: Wait until a Pod is ready. One that has ended never will be.
    parameters:
      name: {required: true, description: The Pod's name, rewrite: {match: '^(po|pods?)/'}, pattern: *no_option}
      namespace: *namespace
      context: *context
    command: [kubectl, get, pod, "{args.name}", [-n, "{args.namespace}"], [--context, "{args.context}"], -o, json]
    unreadable: *kubectl_errors
    watch:
      until: &ready >-
        status.phase == "Running" and not has(metadata.deletionTimestamp)
        and any(c.type == "Ready" and c.status == "True" for c in default(status.conditions, []))
      fail_when: status.phase in ["Failed", "Succeeded"]
      every: 5s
      # A crash loop, or a pull that is tried again, can recover.
      max_cycles: off
      progress:
        - {when: has(metadata.deletionTimestamp), text: terminating}
        - when: has(status.containerStatuses[0].state.waiting.reason)
          text: "{poll.status.containerStatuses.0.state.waiting.reason}"
        - {when: has(status.phase), text: "{poll.status.phase}, not ready"}
      message: [{when: *ready, text: "{label}: the Pod is ready"}]
