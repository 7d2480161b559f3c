id: aws
name: AWS

tools:
  wait:
    description: Wait by the rules of one of botocore's waiters, as `aws SERVICE wait WAITER` does.
    protocol: aws
    parameters:
      service: {required: true, description: "The service, such as ec2 or cloudformation", pattern: '\s*[\w-]+\s*'}
      waiter: {required: true, description: "The waiter, such as instance_running"}
      params: {type: object, description: 'The parameters of its API call, such as {"InstanceIds": ["i-0abc"]}'}
      region:
        description: A region such as eu-west-1; by default, that of the environment or the profile
        rewrite: {match: '^\s+|\s+$'}
        pattern: '[a-z0-9-]+'
      profile: {assistants: false, description: "A profile in ~/.aws; by default, the environment's"}
      endpoint_url: {assistants: false, description: Another server than AWS's own, pattern: 'https?://\S+'}
    watch:
      until: state == "success"
      fail_when: state == "failure"
      every: 15s
      max_cycles: off
      progress:
        - {when: has(summary), text: "{poll.summary}"}
      message:
        - {when: state == "success", text: "{label}: done: {poll.summary}"}
      fail_message:
        - {when: state == "failure", text: "{label}: failed: {poll.summary}"}
