# Makes this repository's folder of the bucket match the main branch, and waits until the cloud does too.
name: Sync

on:
  push:
    branches: [main]
    paths: ["manifests/**"]

permissions: {}

# One at a time, and never cut off half-way.
concurrency:
  group: sync
  cancel-in-progress: false

jobs:
  sync:
    runs-on: ubuntu-latest
    timeout-minutes: 50
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch as it is now. Running an old job again must not prune what was merged since.
          ref: main
          persist-credentials: false

      - name: Install Sailplane
        env:
          PACKAGE: ${{ vars.SAILPLANE_PACKAGE }}
        run: pipx install "$PACKAGE"

      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.SAILPLANE_DEPLOY_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}

      - name: Sync
        env:
          SAILPLANE_STACK: ${{ vars.SAILPLANE_STACK || 'sailplane' }}
          # A folder of its own. Two repositories that shared one would prune each other's files.
          PREFIX: ${{ vars.SAILPLANE_PREFIX }}
        run: |
          : "${PREFIX:?set the repository variable SAILPLANE_PREFIX}"
          sailplane sync manifests --prefix "$PREFIX" --prune --wait --timeout 45m
