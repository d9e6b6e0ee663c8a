model:
  provider: custom
  default: mock-1
  base_url: "{{model_url}}/v1"
  api_key: dummy
  context_length: 128000
approvals:
  mode: manual
security:
  tirith_enabled: false
  allow_lazy_installs: false
plugins:
  enabled: [ttypool]
