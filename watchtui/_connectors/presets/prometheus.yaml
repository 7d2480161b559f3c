id: prometheus
name: Prometheus
settings:
  base_url: {type: string, required: true}
  user: {type: string}
  password: {type: secret}
  token: {type: secret}
auth: {type: basic, username: "{settings.user}", password: "{settings.password}"}

tools:
  query:
    description: Wait until an instant query has samples, and none of them is 0 or NaN.
    parameters:
      query: {required: true, description: 'PromQL. Write comparisons with bool, as in sum(queue_length) == bool 0'}
    request:
      url: "{settings.base_url}/api/v1/query"
      query: {query: "{args.query}"}
      headers: {Authorization: "Bearer {settings.token}"}
    unreadable:
      - {when: http.status == 400, as: denied, text: the query is not valid PromQL}
    watch:
      # With a warning the data may be partial, and the series that is 0 may be the one left out.
      # Some releases put mere hints about the query among the warnings.
      until: |-
        status == "success" and not any(not matches(w, "^PromQL info") for w in default(warnings, [])) and (
          (data.resultType == "vector" and all(s.value[1] != 0 and s.value[1] != "NaN" for s in data.result))
          or (data.resultType == "scalar" and data.result[1] != 0 and data.result[1] != "NaN")
          or (data.resultType == "matrix" and all(all(v[1] != 0 and v[1] != "NaN" for v in s.values) for s in data.result)))
      every: 15s
      max_cycles: off
      progress:
        - when: any(not matches(w, "^PromQL info") for w in warnings)
          text: "the data may be partial: {poll.warnings}"
        - {when: len(data.result) == 0, text: "no samples: not true yet, or a misspelt name"}
        - {when: 'len(data.result) == 1 and has(data.result[0].value)', text: "value {poll.data.result.0.value.1}"}
