id: gitlab
name: GitLab
settings:
  base_url: {type: string, default: "https://gitlab.com"}
  token: {type: secret}
auth: {type: header, name: PRIVATE-TOKEN, value: "{settings.token}"}

tools:
  pipeline:
    description: Wait for one pipeline to end. Only the status "success" holds.
    parameters:
      project: &project
        required: true
        description: The project's path, as group/subgroup/name, or its number
        rewrite:
          - {match: '(?i)%2F', to: /}
          - {match: '^[\s/]+|[\s/]+$'}
      id:
        type: integer
        required: true
        description: The number in the pipeline's address, not its iid
        rewrite: {match: '^\s*#'}
    request:
      url: "{settings.base_url}/api/v4/projects/{args.project}/pipelines/{args.id}"
    links:
      - path: '/(?P<project>[^/]+(?:/[^/]+)+?)/-/pipelines/(?P<id>[0-9]+)(?:/[a-z_]+)?'
    watch:
      until: status == "success"
      fail_when: status in ["failed", "canceled", "skipped"]
      every: 15s
      # A healthy pipeline goes back to "pending" between its stages.
      max_cycles: off
      progress:
        - {when: status == "manual", text: waiting for a person to start a manual job}
        - {when: has(status), text: "{poll.status}"}
        - {when: http.status == 404, text: "not found: a private project needs a token with read_api"}
      message:
        - when: status == "success" and "warning" in detailed_status.label
          text: "{label}: passed with warnings: a job that is allowed to fail did"
      fail_message:
        - {when: status == "skipped", text: "{label}: the pipeline was skipped, so it did not run"}

  merge_request:
    description: Wait for the pipeline of a merge request's latest commit. Only the status "success" holds.
    parameters:
      project: *project
      iid:
        type: integer
        required: true
        description: The number in the merge request's address
        rewrite: {match: '^\s*[!#]'}
    requests:
      - url: "{settings.base_url}/api/v4/projects/{args.project}/merge_requests/{args.iid}"
      - when: head_pipeline.sha != sha and matches(head_pipeline.ref, "^refs/merge-requests/[0-9]+/(merge|train)$")
        url: "{settings.base_url}/api/v4/projects/{args.project}/repository/commits/{poll.head_pipeline.sha}"
        into: pipeline_commit
    adapter: gitlab-merge-request
    links:
      - path: '/(?P<project>[^/]+(?:/[^/]+)+?)(?:/-)?/merge_requests/(?P<iid>[0-9]+)(?:/(?:pipelines|commits|diffs|reports)(?:/[\w-]+)?)?'
    watch:
      until: status == "success"
      fail_when: status in ["failed", "canceled", "skipped"]
      every: 15s
      # Each push takes the pipeline back to "pending".
      max_cycles: off
      progress:
        - {when: status == "manual", text: waiting for a person to start a manual job}
        - {when: has(status), text: "{poll.status}"}
        - {when: 'state in ["closed", "merged"]', text: "it is {poll.state}, and its latest commit has no pipeline"}
        - {when: has(sha), text: its latest commit has no pipeline yet}
        - {when: http.status == 404, text: "not found: a private project needs a token with read_api"}
      message:
        - when: status == "success" and "warning" in head_pipeline.detailed_status.label
          text: "{label}: passed with warnings: a job that is allowed to fail did"
      fail_message:
        - {when: status == "skipped", text: "{label}: the pipeline was skipped, so it did not run"}
