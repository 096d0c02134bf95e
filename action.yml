name: ecssim
description: Simulates an ECS service before and after a pull request, comments, and fails if the change makes it worse.

inputs:
  scenario:
    description: The scenario file that extends the imported one.
    required: true
  import:
    description: The arguments of ecssim import, without -o. Quote those that contain spaces.
    default: .
  prepare:
    description: A Bash command to run in a copy of each side before it is imported, such as terraform init.
  base:
    description: The branch or commit to compare with. By default, the pull request's base.
  runs:
    description: The number of seeds for each side. By default, 10.
  stress:
    description: Stress trials to run, such as task_loss,deploy. By default, none.
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  token:
    description: The token to comment with.
    default: ${{ github.token }}
  artifact:
    description: The name of the artifact with the report and both imports. It must be unique in the workflow run.
    default: ecssim

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v7
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false # the cache key cannot hash a go.sum outside the workspace
    - name: Build ecssim
      shell: bash
      run: go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$RUNNER_TEMP/ecssim-bin/" ./cmd/ecssim
    - name: Compare the head with the base
      shell: bash
      run: PATH="$RUNNER_TEMP/ecssim-bin:$PATH" bash "$GITHUB_ACTION_PATH/scripts/gate" "$SCENARIO"
      env:
        SCENARIO: ${{ inputs.scenario }}
        ECSSIM_IMPORT: ${{ inputs.import }}
        ECSSIM_PREPARE: ${{ inputs.prepare }}
        ECSSIM_BASE: ${{ inputs.base || github.event.merge_group.base_sha }}
        ECSSIM_RUNS: ${{ inputs.runs }}
        ECSSIM_STRESS: ${{ inputs.stress }}
        ECSSIM_OUT: ${{ runner.temp }}/ecssim-reports/${{ inputs.artifact }}
        ECSSIM_PULL_REQUEST: ${{ inputs.comment == 'true' && github.event.pull_request.number || '' }}
        GH_TOKEN: ${{ inputs.token }}
    - uses: actions/upload-artifact@v7
      if: ${{ !cancelled() }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/ecssim-reports/${{ inputs.artifact }}
        if-no-files-found: ignore
