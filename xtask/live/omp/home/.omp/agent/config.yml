modelRoles:
  default: mock/mock-1
startup:
  checkUpdate: false
  setupWizard: false
tools:
  approvalMode: always-ask
