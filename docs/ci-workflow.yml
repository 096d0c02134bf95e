name: ecssim
on:
  pull_request:
    paths:
      - "**.tf"
      - "**.tfvars"
      - "**.json" # task definitions
      - "**.jsonnet"
      - "**.tpl"
      - "**.tftpl"
      - "**.yml" # database.yml, sidekiq.yml, ecspresso.yml, CloudFormation and this workflow
      - "**.yaml"
      - "**/config/puma**"
      - "**Gemfile.lock"
      - "**Dockerfile*"
      - "**.toml" # the scenario
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: ecssim-${{ github.ref }}
  cancel-in-progress: true
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ecssim/ecssim@v0.2.0
        with:
          scenario: service.toml
          import: .
