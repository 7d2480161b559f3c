id: kubernetes
name: Kubernetes, through kubectl

tools:
  rollout:
    description: Wait until the current revision of a Deployment, StatefulSet or DaemonSet is fully rolled out.
    parameters:
      name:
        required: true
        description: A Deployment's name, statefulset/NAME or daemonset/NAME
        rewrite:
          - {match: '(?i)^((deploy|deployments?)(\.(v1\.)?apps)?/|(?=[^-/][^/]*$))', to: deployment/}
          - {match: '(?i)^(sts|statefulsets?)(\.(v1\.)?apps)?/', to: statefulset/}
          - {match: '(?i)^(ds|daemonsets?)(\.(v1\.)?apps)?/', to: daemonset/}
        pattern: '(deployment|statefulset|daemonset)/[^/]+'
      namespace: &namespace {description: "By default, that of the context", pattern: &no_option '[^-].*'}
      context: &context {description: "A context of the kubeconfig; by default, the current one", pattern: *no_option}
      revision:
        type: integer
        description: A Deployment's number in `kubectl rollout history`; by default, whichever is current
    command: [kubectl, get, "{args.name}", [-n, "{args.namespace}"], [--context, "{args.context}"], -o, json]
    # Collecting garbage less often saves kubectl an eighth of its time. A list could then take too much memory.
    env: &one_object {GOGC: "400"}
    events: &events
      objects: "{args.name}"
      command:
        [kubectl, get, "{object.kind}", [-n, "{args.namespace}"], [--context, "{args.context}"], --watch-only,
         --output-watch-events, -o, json, -v=6]
      list: [kubectl, get, "{object.kind}", [-n, "{args.namespace}"], [--context, "{args.context}"], -o, json]
      # Unlike a name as an argument, this also waits for an object that doesn't exist yet.
      narrow: [&by_name [--field-selector, "metadata.name={object.name}"]]
      # At -v=6, kubectl logs each request's URL and status.
      listening: 'watch=true.*200 OK'
    adapter: kubernetes-rollout
    unreadable:
      # A 404 from a proxy, or from a server that is no cluster, is NotFound too, but names no object.
      - &not_found
        when: >-
          not reachable and "(NotFound)" in command.stderr
          and "could not find the requested resource" not in command.stderr
        as: missing
      - &denied
        when: >-
          not reachable and matches(command.stderr,
          "\((Forbidden|Unauthorized)\)|must be logged in|context was not found|context .* does not exist|x509: ")
        as: denied
      - &server_error {when: not reachable and "Error from server" in command.stderr, as: error}
      - when: has(rollout) and spec.updateStrategy.type == "OnDelete"
        as: denied
        preset_only: true
        text: its update strategy is OnDelete, which has no rollout to wait for; use kubernetes.ready
    watch:
      # Until the controller has observed the generation, the whole status is that of the previous rollout.
      until: &rolled_out >-
        (has(rollout) and rollout.state == "ready") or (not has(rollout)
        and status.observedGeneration >= metadata.generation and not has(metadata.deletionTimestamp)
        and (args.revision == "" or metadata.annotations["deployment.kubernetes.io/revision"] == args.revision)
        and not any(default(c.reason, "") == "ProgressDeadlineExceeded" for c in default(status.conditions, []))
        and default(status.updatedReplicas, 0) >= spec.replicas
        and default(status.replicas, 0) <= default(status.updatedReplicas, 0)
        and default(status.availableReplicas, 0) >= default(status.updatedReplicas, 0))
      # The previous rollout's failure can linger for a moment.
      fail_when: &ended_badly >-
        (args.revision != "" and metadata.annotations["deployment.kubernetes.io/revision"] > args.revision)
        or (not has(rollout) and status.observedGeneration >= metadata.generation and not default(spec.paused, false)
        and (args.revision == "" or metadata.annotations["deployment.kubernetes.io/revision"] == args.revision)
        and any(c.reason == "ProgressDeadlineExceeded" for c in status.conditions)
        and unchanged([status.observedGeneration,
        any(default(c.reason, "") == "ProgressDeadlineExceeded" for c in default(status.conditions, []))]) >= 4)
      every: 5s
      max_cycles: off
      progress:
        - {when: has(rollout), text: "{poll.rollout.text}"}
        - {when: spec.paused, text: waiting for a person to resume the rollout}
        - when: args.revision != "" and metadata.annotations["deployment.kubernetes.io/revision"] < args.revision
          text: waiting for revision {args.revision} to be applied
        - {when: "default(status.observedGeneration, 0) < metadata.generation", text: waiting for the controller}
        - when: has(status.updatedReplicas) and has(status.availableReplicas)
          text: "{poll.status.updatedReplicas} of {poll.spec.replicas} updated, {poll.status.availableReplicas} available"
        - {when: has(spec.replicas), text: "rolling out {poll.spec.replicas} replicas"}
      message:
        - when: rollout.state == "ready" and not has(spec.replicas)
          text: "{label}: rolled out, nodes: {poll.status.desiredNumberScheduled}"
        - {when: *rolled_out, text: "{label}: rolled out, replicas: {poll.spec.replicas}"}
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
    env: *one_object
    events: {<<: *events, objects: "job/{args.name}"}
    adapter: kubernetes-job
    unreadable: [*not_found, *denied, *server_error]
    watch:
      until: &complete >-
        not has(leftOver) and any(c.type == "Complete" and c.status == "True" for c in default(status.conditions, []))
      fail_when: &failed >-
        not has(leftOver) and any(c.type == "Failed" and c.status == "True" for c in default(status.conditions, []))
      every: 5s
      max_cycles: off
      progress:
        - {when: has(leftOver), text: "{poll.leftOver.text}"}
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
    env: *one_object
    events: {<<: *events, objects: "pod/{args.name}"}
    adapter: kubernetes-pod
    unreadable: [*not_found, *denied, *server_error]
    watch:
      until: &ready >-
        status.phase == "Running" and not has(metadata.deletionTimestamp) and not has(trouble)
        and any(c.type == "Ready" and c.status == "True" for c in default(status.conditions, []))
      # A pod that is being deleted ends just before it goes, and a StatefulSet then makes another of the same name.
      fail_when: >-
        (status.phase in ["Failed", "Succeeded"] and (not has(metadata.deletionTimestamp) or unchanged(status.phase) >= 4))
        or (has(trouble) and trouble.state == "failed" and not has(metadata.deletionTimestamp))
      every: 5s
      # A restart, or a pull that is tried again, can recover.
      max_cycles: off
      progress:
        - {when: has(metadata.deletionTimestamp), text: terminating}
        - {when: has(trouble), text: "{poll.trouble.text}"}
        - {when: has(status.phase), text: "{poll.status.phase}, not ready"}
      message: [{when: *ready, text: "{label}: the Pod is ready"}]
      fail_message: [{when: trouble.state == "failed", text: "{label}: failed: {poll.trouble.text}"}]

  ready:
    description: Wait until an object of any kind is ready, or all that a selector matches, and at least one.
    parameters:
      name: &object {description: "KIND/NAME, such as certificate/shop", pattern: *no_option}
      kind: &kind {description: "The kind that the selector chooses from, such as pods", pattern: '[^-/][^/]*'}
      selector: &selector {description: "Labels, such as app=shop", pattern: *no_option}
      namespace: *namespace
      context: *context
      condition:
        description: A condition that means ready, such as Synced or Degraded=False; by default, the kind's own rule
        rewrite: {match: '^condition='}
        pattern: '[^=\s]+(=[^=\s]+)?'
    command:
      [kubectl, get, ["{args.kind}"], ["{args.name}"], [-l, "{args.selector}"], [-n, "{args.namespace}"],
       [--context, "{args.context}"], -o, json]
    events: &selection_events
      <<: *events
      objects: "{args.kind}/{args.name}"
      # One spelling of a kind is one stream. kubectl can't watch "all", of which the pods change most.
      rewrite:
        - {match: '(?i)(?<=^|,)(all|po|pods?)(?=$|[,/])', to: pod}
        - {match: '(?i)(?<=^|,)(deploy|deployments?)(\.(v1\.)?apps)?(?=$|[,/])', to: deployment}
        - {match: '(?i)(?<=^|,)(sts|statefulsets?)(\.(v1\.)?apps)?(?=$|[,/])', to: statefulset}
        - {match: '(?i)(?<=^|,)(ds|daemonsets?)(\.(v1\.)?apps)?(?=$|[,/])', to: daemonset}
        - {match: '(?i)(?<=^|,)jobs?(\.(v1\.)?batch)?(?=$|[,/])', to: job}
      narrow: [*by_name, [-l, "{args.selector}"]]
    adapter: kubernetes-ready
    keep: [readiness]
    # An unknown kind is waited for: its definition may be part of the same installation.
    unreadable:
      - *not_found
      - *denied
      - &bad_selector {when: 'not reachable and "unable to parse requirement" in command.stderr', as: denied}
      - *server_error
    watch:
      # A StatefulSet makes its next pod a moment after the last one has become ready, so that must last, unless it
      # was so from the first poll.
      until: &all_ready >-
        readiness.state == "ready" and (not has(readiness.more_may_come)
        or unchanged(readiness.text) >= 1 or unchanged(readiness.text) >= unchanged(has(readiness)))
      # The previous rollout's failure can linger for a moment.
      fail_when: &one_failed >-
        readiness.state == "failed" or (readiness.state == "overdue" and unchanged(readiness.state) >= 4)
      every: 5s
      max_cycles: off
      progress: [{when: has(readiness), text: "{poll.readiness.text}"}]
      message: [{when: *all_ready, text: "{label}: {poll.readiness.text}"}]
      fail_message: [{when: *one_failed, text: "{label}: failed: {poll.readiness.text}"}]

  deleted:
    description: Wait until an object of any kind is gone, or all that a selector matches.
    parameters: {name: *object, kind: *kind, selector: *selector, namespace: *namespace, context: *context}
    command:
      [kubectl, get, ["{args.kind}"], ["{args.name}"], [-l, "{args.selector}"], [-n, "{args.namespace}"],
       [--context, "{args.context}"], --ignore-not-found, -o, json]
    events: *selection_events
    adapter: kubernetes-deleted
    unreadable:
      - *denied
      - *bad_selector
      - {when: 'not reachable and "have a resource type" in command.stderr', as: denied}
      - *server_error
    watch:
      until: &none_left remaining.count == 0
      every: 5s
      max_cycles: off
      progress: [{when: has(remaining), text: "{poll.remaining.text}"}]
      message: [{when: *none_left, text: "{label}: deleted"}]
