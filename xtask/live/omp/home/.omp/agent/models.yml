providers:
  mock:
    baseUrl: "{{model_url}}/v1"
    api: openai-completions
    apiKey: dummy
    models:
      - id: mock-1
