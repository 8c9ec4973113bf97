# Comments on a pull request with what merging it would change. Sailplane's docs/how-to/ci.md lists the variables.
name: Plan

on:
  pull_request:
    paths: ["manifests/**"]

permissions: {}

concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    # The plan role reads the account's settings, so forks must not have it. Never change the trigger to pull_request_target.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Sailplane
        env:
          PACKAGE: ${{ vars.SAILPLANE_PACKAGE }}
        run: pipx install "$PACKAGE"

      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.SAILPLANE_PLAN_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}

      - if: vars.AZURE_PLAN_CLIENT_ID != ''
        uses: azure/login@v2
        with:
          client-id: ${{ vars.AZURE_PLAN_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          subscription-id: ${{ vars.AZURE_SUBSCRIPTION_ID }}

      - name: Plan
        env:
          SAILPLANE_STACK: ${{ vars.SAILPLANE_STACK || 'sailplane' }}
          PREFIX: ${{ vars.SAILPLANE_PREFIX }}
        run: |
          : "${PREFIX:?set the repository variable SAILPLANE_PREFIX}"
          code=0
          sailplane sync manifests --prefix "$PREFIX" --prune --dry-run -o markdown > "$RUNNER_TEMP/plan.md" || code=$?
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
          # 1 only says that something differs. 2 with a plan says that some of it is unknown, as secrets are by default.
          if [ "$code" -eq 2 ] && [ -s "$RUNNER_TEMP/plan.md" ]; then
            echo "::warning::The plan is incomplete. It names what it could not read."
          else
            test "$code" -le 1
          fi

      - name: Comment
        # After a failure too, so that an earlier plan never passes for this commit's.
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          cd "$RUNNER_TEMP"
          test -s plan.md || echo "### No plan: see the job's log." > plan.md
          printf '\nFor %s.\n' "$COMMIT" >> plan.md
          gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file plan.md --edit-last --create-if-none
