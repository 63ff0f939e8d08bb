name: grade

on:
  workflow_dispatch:
    inputs:
      refresh:
        description: Ids to collect afresh, separated by spaces, or "all"
        default: ""
  # Set this to just after the deadline, in UTC. It runs once GRADE_ON_SCHEDULE is "true".
  schedule:
    - cron: "7 0 * * *"

permissions: {}

concurrency:
  group: grade

defaults:
  run:
    shell: bash

jobs:
  collect:
    name: Collect
    if: github.event_name != 'schedule' || vars.GRADE_ON_SCHEDULE == 'true'
    runs-on: ubuntu-24.04
    permissions:
      contents: write # to keep the collected work on the `collected` branch
    outputs:
      commit: ${{ steps.keep.outputs.commit }}
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      # This asks the API because a scheduled event need not carry the repository's details.
      - name: Refuse to run in a public repository
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ "$(gh api "repos/$GITHUB_REPOSITORY" --jq .private)" != true ]; then
            echo "::error::Marks and students' work would be public. Make this repository private."
            exit 1
          fi
      - name: Plan the shards
        id: plan
        env:
          SHARDS: ${{ vars.GRADE_SHARDS || 1 }}
        run: |
          if ! [[ "$SHARDS" =~ ^[1-9][0-9]?$ ]]; then
            echo "::error::GRADE_SHARDS must be from 1 to 99."
            exit 1
          fi
          echo "shards=[$(seq -s , "$SHARDS")]" >> "$GITHUB_OUTPUT"
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install .
      - name: Restore what was collected before
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch collected collected
          cd collected
          git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          branch=$(git ls-remote origin refs/heads/collected)
          if [ -n "$branch" ]; then git pull --quiet --depth 1 origin collected; fi
      - name: Collect
        env:
          COLLECT_TOKEN: ${{ secrets.COLLECT_TOKEN }}
          REFRESH: ${{ inputs.refresh }}
        run: |
          read -ra ids <<< "$REFRESH"
          if [ "$REFRESH" = all ]; then ids=(); fi
          autograder collect --roster roster.csv --out collected ${REFRESH:+--refresh} "${ids[@]}"
      - name: Keep it for later runs
        id: keep
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd collected
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add --all
          git diff --cached --quiet || git commit --quiet --message "Collect the students' work"
          git push --quiet origin collected
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"

  grade:
    name: Grade
    needs: collect
    runs-on: ubuntu-24.04
    permissions:
      contents: read # to check out; no step that runs students' code is given the token
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.collect.outputs.shards) }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          ref: ${{ needs.collect.outputs.commit }}
          path: collected
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install .
      - name: Grade
        env:
          K: ${{ matrix.shard }}
          N: ${{ strategy.job-total }}
        run: autograder grade collected --roster roster.csv --shard "$K/$N" --out "shards/$K"
      # If the grader failed for one student, the others' marks are still wanted.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shards
          overwrite: true
          retention-days: 7

  merge:
    name: Merge
    needs: [collect, grade]
    if: ${{ !cancelled() && needs.collect.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read # to check out
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install .
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - name: Merge
        run: autograder merge shards/* --out results
      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: results
          path: results
          overwrite: true
