id: jenkins
name: Jenkins
settings:
  base_url: {type: string, required: true}
  user: {type: string}
  token: {type: secret}
auth: {type: basic, username: "{settings.user}", password: "{settings.token}"}

tools:
  get_build:
    description: Wait for one build to end. Only SUCCESS holds.
    parameters:
      job_path: &job_path
        required: true
        description: The job, as job/team/job/app or team/app
        url_encoding: none
        rewrite:
          - {match: '^[\s/]+|[\s/]+$'}
          - {match: '^(view/[^/]+/)+(?=job/)'}
          - {match: '(?<=^(?!job/).*)/', to: /job/}
          - {match: '^(?!job/)', to: job/}
        pattern: 'job/[^/]+(/job/[^/]+)*'
      build_number:
        type: integer
        required: true
        description: The build's number; lastBuild would be the previous run while yours is queued
        rewrite: {match: '^\s*#|\s+'}
        pattern: '[0-9]+'
    requests:
      - url: "{settings.base_url}/{args.job_path}/{args.build_number}/api/json"
        query: &build_fields
          tree: number,building,inProgress,result,queueId,fullDisplayName,duration,estimatedDuration,timestamp,url
      # Only the Stage View plugin tells that a pipeline waits for input. Without it, this request finds nothing.
      - when: &pipeline_is_running building and "FreeStyle" not in default(poll["_class"], "")
        url: "{settings.base_url}/{args.job_path}/{args.build_number}/wfapi/describe"
        into: pipeline
    links:
      # lastBuild is let through so that it is refused with the reason, not watched as a mere page.
      - path: |-
          (?x) (?:/(?:me/my-views/)?view/[^/]+)*
          /(?P<job_path>job/[^/]+(?:/job/[^/]+)*) /(?P<build_number>[0-9]+|last\w*Build)
          (?:/(?!api/|wfapi/|artifact/).*)?
      # After "detail", Blue Ocean names the branch or, if there is none, the job again.
      - path: '/blue/organizations/[^/]+/(?P<job>(?:[^/]+%2F)?(?P<last>[^/%]+))/detail/(?P=last)/(?P<build_number>[0-9]+)(?:/.*)?'
        args: {job_path: "{job}"}
      - path: '/blue/organizations/[^/]+/(?P<job>[^/]+)/detail/(?P<branch>[^/%]+)/(?P<build_number>[0-9]+)(?:/.*)?'
        args: {job_path: "{job}/{branch}"}
      # In a job's path, a slash in a branch's name is escaped twice.
      - path: '/blue/organizations/[^/]+/(?P<job>[^/]+)/detail/(?P<prefix>[^/%]+)%(?:25)?2F(?P<rest>[^/%]+)/(?P<build_number>[0-9]+)(?:/.*)?'
        args: {job_path: "{job}/{prefix}%252F{rest}"}
    watch:
      # A running build can already say SUCCESS, and then get worse.
      until: building == false and not default(inProgress, false) and result == "SUCCESS"
      fail_when: &ended_badly >-
        building == false and not default(inProgress, false)
        and result in ["FAILURE", "ABORTED", "UNSTABLE", "NOT_BUILT"]
      every: 10s
      progress:
        - &paused {when: pipeline.status == "PAUSED_PENDING_INPUT", text: "waiting for a person: the pipeline asks for input"}
        - {when: building or inProgress, text: building}
        - {when: http.status == 404, text: "not found: still queued, or a job that you may not see"}
      message:
        - {when: building == false and result == "SUCCESS", text: "{label}: {args.job_path} ended as SUCCESS"}
      fail_message:
        - {when: *ended_badly, text: "{label}: {args.job_path} ended as {poll.result}"}

  trigger_build:
    description: Start a build, and watch that very build through the queue to its end.
    destructive: true
    parameters:
      job_path: *job_path
      params: {type: object, description: 'The build''s parameters, such as {"BRANCH": "main"}'}
    requests:
      - &trigger
        when: not args.params
        method: POST
        url: "{settings.base_url}/{args.job_path}/build"
        # 303 is a request that was merged with an identical one in the queue.
        ok_codes: [2xx, 303]
        # The location is built from Jenkins's own idea of its address, so only the number is taken from it.
        from_headers:
          queue_id: {header: Location, match: '/queue/item/([0-9]+)'}
      # A job that has parameters answers /build with 400, and starts nothing.
      - <<: *trigger
        when: args.params or http.status == 400
        url: "{settings.base_url}/{args.job_path}/buildWithParameters"
        body_form: "{args.params}"
    async:
      poll: queued_build
      poll_args: {job_path: "{args.job_path}", queue_id: "{result.queue_id}"}
      watch: {timeout: 12h}

  queued_build:
    description: Follow an item of the queue to its build, and wait for that to end.
    parameters:
      job_path: *job_path
      queue_id: {type: integer, required: true, description: The number of the item in the queue}
    requests:
      - url: "{settings.base_url}/queue/item/{args.queue_id}/api/json"
      # The item is forgotten five minutes after it has left the queue, but its build remembers it.
      - when: http.status == 404
        url: "{settings.base_url}/{args.job_path}/api/json"
        query: {tree: "builds[number,queueId]"}
        pick: {from: builds, where: queueId == args.queue_id}
      # That list stops at the newest 100.
      - when: not reachable and http.status == 200
        url: "{settings.base_url}/{args.job_path}/api/json"
        query: {tree: "allBuilds[number,queueId]{0,2000}"}
        pick: {from: allBuilds, where: queueId == args.queue_id}
      - when: has(queueId)
        url: "{settings.base_url}/{args.job_path}/{poll.number}/api/json"
        query: *build_fields
      - when: has(executable.number)
        url: "{settings.base_url}/{args.job_path}/{poll.executable.number}/api/json"
        query: *build_fields
      - when: *pipeline_is_running
        url: "{settings.base_url}/{args.job_path}/{poll.number}/wfapi/describe"
        into: pipeline
    watch:
      until: default(building, true) == false and not default(inProgress, false) and result == "SUCCESS"
      fail_when: >-
        default(cancelled, false) or (default(building, true) == false and not default(inProgress, false)
        and result in ["FAILURE", "ABORTED", "UNSTABLE", "NOT_BUILT"])
      every: 5s
      progress:
        - *paused
        - {when: building or inProgress, text: "building {args.job_path} #{poll.number}"}
        - {when: why, text: "queued: {poll.why}"}
      message:
        - {when: building == false and result == "SUCCESS", text: "{args.job_path} #{poll.number} ended as SUCCESS"}
      fail_message:
        - {when: *ended_badly, text: "{args.job_path} #{poll.number} ended as {poll.result}"}
        - {when: cancelled, text: "{label}: cancelled while it was in the queue"}
