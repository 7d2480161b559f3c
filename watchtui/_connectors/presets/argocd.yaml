id: argocd
name: Argo CD
settings:
  base_url: {type: string, required: true}
  token: {type: secret}
auth: {type: bearer, token: "{settings.token}"}

tools:
  app:
    description: Wait until an application is synced and healthy, at the given revision.
    parameters:
      name: {required: true, description: The application's name}
      revision:
        description: Required. A commit (7 characters or more), a chart's version, or "any" for the latest sync
        rewrite: [{match: '^\s+|\s+$'}, {match: '(?i)^any$', to: any}]
      project: {description: "With it, a missing application is waited for; without it, Argo CD answers 403"}
    adapter: argocd-application
    request:
      url: "{settings.base_url}/api/v1/applications/{args.name}"
      query: {project: "{args.project}"}
    links:
      - path: '/applications/(?:argocd/)?(?P<name>[a-z0-9][a-z0-9.-]*)'
        args: {revision: any}
    watch:
      # The times are all in one format, so they are ordered as versions are.
      # A commit that changes no manifest starts no sync, which a minute of standing still shows.
      # Nor does a revert, which leaves the failed sync of the reverted commit in the reply.
      until: |-
        not has(operation) and status.sync.status == "Synced" and status.health.status == "Healthy"
        and (not has(status.operationState) or (
          (status.operationState.phase == "Succeeded"
            or (status.operationState.phase in ["Failed", "Error"] and has(operationSuperseded)))
          and version(status.reconciledAt) >= version(status.operationState.finishedAt)))
        and (args.revision == "any" or (
          any(r == args.revision or (len(r) >= 40 and len(args.revision) >= 7 and args.revision in r)
            for r in default(status.sync.revisions, [status.sync.revision]))
          and (not has(status.operationState) or status.operationState.phase != "Succeeded"
            or any(r == args.revision or (len(r) >= 40 and len(args.revision) >= 7 and args.revision in r)
              for r in default(status.operationState.syncResult.revisions, [status.operationState.syncResult.revision]))
            or unchanged([status.sync, status.operationState.finishedAt]) >= 60)))
      # A sync of another revision that failed says nothing of this one, and Degraded has to last after it.
      fail_when: |-
        not has(operation) and (
          (status.operationState.phase in ["Failed", "Error"] and (args.revision == "any"
            or any(r == args.revision or (len(r) >= 40 and len(args.revision) >= 7 and args.revision in r)
              for r in default(status.operationState.syncResult.revisions, [status.operationState.syncResult.revision]))
            or status.operationState.operation.sync.revision == args.revision)
            and not (has(operationSuperseded) and (args.revision == "any"
              or any(r == args.revision or (len(r) >= 40 and len(args.revision) >= 7 and args.revision in r)
                for r in default(status.sync.revisions, [status.sync.revision])))))
          or (status.sync.status == "Synced" and status.health.status == "Degraded"
            and (not has(status.operationState)
              or version(status.reconciledAt) >= version(status.operationState.finishedAt))
            and (args.revision == "any"
              or any(r == args.revision or (len(r) >= 40 and len(args.revision) >= 7 and args.revision in r)
                for r in default(status.sync.revisions, [status.sync.revision])))
            and unchanged([status.sync, status.health.status, has(operation), default(status.operationState, "")]) >= 8))
      every: 10s
      max_cycles: off
      progress:
        - {when: 'has(operation) or status.operationState.phase in ["Running", "Terminating"]', text: syncing}
        - {when: status.health.status == "Suspended", text: "suspended: waiting for a person to resume it"}
        - when: status.sync.status == "OutOfSync" and not (has(spec.syncPolicy) and has(spec.syncPolicy.automated))
          text: "out of sync: waiting for a person to sync it"
        - {when: '"Error" in status.conditions[0].type', text: "{poll.status.conditions.0.message}"}
        - {when: has(status.health.status), text: "{poll.status.sync.status}, {poll.status.health.status}"}
      message:
        - {when: status.sync.status == "Synced" and status.health.status == "Healthy", text: "{label}: Synced and Healthy"}
      fail_message:
        - when: >-
            status.operationState.phase in ["Failed", "Error"] and has(status.operationState.message)
            and not (has(operationSuperseded) and status.health.status == "Degraded")
          text: "{label}: {reason}; the last sync ended as {poll.status.operationState.phase}: {poll.status.operationState.message}"
        - {when: status.health.status == "Degraded", text: "{label}: {reason}; the application is Degraded"}
