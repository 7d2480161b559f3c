id: github
name: GitHub Actions
settings:
  base_url: {type: string, default: "https://api.github.com"}
  token: {type: secret}
auth: {type: bearer, token: "{settings.token}"}

tools:
  run:
    description: Wait for one workflow run to end. Only the conclusion "success" holds.
    parameters:
      repo:
        required: true
        description: The repository, as owner/name
        url_encoding: none
        rewrite: {match: '^[\s/]+|[\s/]+$'}
        pattern: '[\w-][\w.-]*/(?!\.$)[\w.-]+'
      id: {type: integer, required: true, description: The number after /actions/runs/ in the run's address}
      attempt: {type: integer, description: "One attempt of a run that was run again; by default, the latest"}
    requests:
      - when: args.attempt == ""
        url: "{settings.base_url}/repos/{args.repo}/actions/runs/{args.id}"
        headers: &headers {Accept: application/vnd.github+json}
      - when: args.attempt != ""
        url: "{settings.base_url}/repos/{args.repo}/actions/runs/{args.id}/attempts/{args.attempt}"
        headers: *headers
    links:
      - site: https://github.com
        path: &run '^/(?P<repo>[^/]+/[^/]+)/actions/runs/(?P<id>[0-9]+)(?:/attempts/(?P<attempt>[0-9]+))?(?:/jobs?/[0-9]+|/workflow|/usage)?'
        base_url: https://api.github.com
      - path: *run
        base_url: "{site}/api/v3"
    watch:
      until: status == "completed" and conclusion == "success"
      # Not action_required: the run goes on once somebody approves it.
      fail_when: >-
        status == "completed"
        and conclusion in ["failure", "timed_out", "startup_failure", "cancelled", "stale", "skipped", "neutral"]
      every: 30s
      # A healthy run goes back to "queued" or "waiting" between its jobs.
      max_cycles: off
      progress:
        - when: status == "action_required" or (status == "completed" and conclusion == "action_required")
          text: waiting for a person to approve the run
        - {when: status == "waiting", text: "waiting for a person, or for a timer: an environment's rule"}
        - {when: has(status), text: "{poll.status}"}
        - {when: http.status == 404, text: "not found: a private repository needs a token that may read Actions"}
