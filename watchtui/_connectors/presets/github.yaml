id: github
name: GitHub
settings:
  base_url: {type: string, default: "https://api.github.com"}
  token: {type: secret}
auth: {type: bearer, token: "{settings.token}"}

tools:
  run:
    description: Wait for one workflow run to end. Only the conclusion "success" holds.
    parameters:
      repo: &repo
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

  checks:
    description: Wait until all the checks of a pull request's latest commit, or of one commit, have passed.
    parameters:
      repo: *repo
      pr: {type: integer, description: The pull request's number; give this or sha, rewrite: {match: '^\s*#'}}
      sha: {description: A commit's hash, rewrite: {match: '^\s+|\s+$'}, pattern: '[0-9a-fA-F]{4,64}'}
      require: {type: names, description: "Checks that must be among them, by name"}
      settle: {default: 60s, description: "How long the checks must stay the same, since more may register"}
    requests:
      - when: args.pr != ""
        url: "{settings.base_url}/repos/{args.repo}/pulls/{args.pr}"
        headers: *headers
        into: pull
        required: true
      - when: has(pull.head.sha)
        url: "{settings.base_url}/repos/{args.repo}/commits/{poll.pull.head.sha}/status"
        query: {per_page: 100}
        headers: *headers
        pages: statuses
        into: combined
        required: true
      - when: args.sha != ""
        url: "{settings.base_url}/repos/{args.repo}/commits/{args.sha}/status"
        query: {per_page: 100}
        headers: *headers
        pages: statuses
        into: combined
        required: true
      # Only one of the two hashes is set.
      - when: has(combined)
        url: "{settings.base_url}/repos/{args.repo}/commits/{args.sha}{poll.pull.head.sha}/check-runs"
        query: {per_page: 100}
        headers: *headers
        pages: check_runs
        into: runs
        required: true
      - when: has(combined.sha)
        url: "{settings.base_url}/repos/{args.repo}/actions/runs"
        query: {head_sha: "{poll.combined.sha}", per_page: 100}
        headers: *headers
        pages: workflow_runs
        into: actions
        required: if-allowed
    adapter: github-checks
    keep: [sha, checks]
    unreadable:
      - {when: http.status == 422, as: missing, text: GitHub has no such commit}
    links:
      - site: https://github.com
        path: &checks '^/(?P<repo>[^/]+/[^/]+)/(?:pull/(?P<pr>[0-9]+)(?:/(?:checks|commits|files|changes)(?:/[^/]+)?)?|commit/(?P<sha>[0-9a-fA-F]{4,64})/checks(?:/[0-9]+)?)'
        base_url: https://api.github.com
      - path: *checks
        base_url: "{site}/api/v3"
    watch:
      until: state == "success"
      fail_when: state == "failure"
      every: 30s
      # Each push takes the checks back to pending.
      max_cycles: off
      progress:
        - {when: has(summary), text: "{poll.summary}"}
        - {when: http.status == 404, text: "not found: a private repository needs a token that may read its checks"}
      message:
        - {when: state == "success", text: "{label}: {poll.summary}"}
      fail_message:
        - {when: state == "failure", text: "{label}: {poll.summary}"}
