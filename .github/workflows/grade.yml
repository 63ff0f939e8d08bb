# Collects and grades one homework. docs/term.md has the set-up.
name: grade

on:
  workflow_dispatch:
    inputs:
      homework:
        description: The NAME of a [homework.NAME] in course.toml, if it has several
        default: ""
      canvas:
        description: The address of the Canvas assignment or course, to collect from there
        default: ""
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
    timeout-minutes: 60
    permissions:
      contents: write # to keep the collected work on a branch
    outputs:
      commit: ${{ steps.keep.outputs.commit }}
      earlier: ${{ steps.restore.outputs.earlier }}
      homework: ${{ steps.restore.outputs.homework }}
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      # This asks the API because a scheduled event need not carry the repository's details.
      # Its `private` is also true of an internal repository, which a whole university can read.
      - name: Refuse to run unless the repository is private
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ "$(gh api "repos/$GITHUB_REPOSITORY" --jq .visibility)" != private ]; then
            echo "::error::Others could read the marks and students' work. Make this repository private."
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
          python-version: "3.13"
      - run: pip install .
      - name: Restore what was collected before
        id: restore
        env:
          GH_TOKEN: ${{ github.token }}
          HOMEWORK: ${{ inputs.homework || vars.GRADE_HOMEWORK }}
        run: |
          found=$(python - <<'END'
          import os
          from pathlib import Path
          from autograder.model.errors import UsageError
          from autograder.course.settings import read_course
          try:
              course = read_course(Path("course.toml"), os.environ["HOMEWORK"])
          except UsageError as error:
              raise SystemExit(error)
          folders = [f"results-{homework.name}" for homework in course.released_homeworks[:-1]]
          committed = [folder for folder in folders if Path(folder, "results.json").is_file()]
          print(len(course.released_homeworks), course.homework, *committed)
          END
          )
          read -r position homework earlier <<< "$found"
          branch="collected${homework:+-$homework}"
          printf '%s\n' "homework=$homework" "branch=$branch" "earlier=$earlier" >> "$GITHUB_OUTPUT"
          gh auth setup-git
          git init --quiet --initial-branch collected collected
          cd collected
          git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          # The first homework may have been collected before course.toml gave it a name.
          places=("$branch")
          if [ "$position" = 1 ]; then places+=(collected); fi
          for place in "${places[@]}"; do
            exists=$(git ls-remote origin "refs/heads/$place")
            if [ -n "$exists" ]; then git pull --quiet --depth 1 origin "$place"; break; fi
          done
      - name: Collect
        env:
          CANVAS: ${{ inputs.canvas || vars.CANVAS_URL }}
          CANVAS_TOKEN: ${{ secrets.CANVAS_TOKEN }}
          COLLECT_TOKEN: ${{ secrets.COLLECT_TOKEN }}
          EARLIER: ${{ steps.restore.outputs.earlier }}
          HOMEWORK: ${{ steps.restore.outputs.homework }}
          REFRESH: ${{ inputs.refresh }}
        run: |
          read -ra ids <<< "$REFRESH"
          if [ "$REFRESH" = all ]; then ids=(); fi
          read -ra earlier <<< "$EARLIER"
          source=(--roster roster.csv)
          if [ -n "$CANVAS" ]; then source=(--canvas "$CANVAS"); fi
          autograder collect "${source[@]}" --course course.toml --homework "$HOMEWORK" \
            --out collected ${EARLIER:+--after} "${earlier[@]}" ${REFRESH:+--refresh} "${ids[@]}"
      - name: Keep it for later runs
        id: keep
        env:
          BRANCH: ${{ steps.restore.outputs.branch }}
          GH_TOKEN: ${{ github.token }}
        run: |
          cd collected
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add --all
          git diff --cached --quiet || git commit --quiet --message "Collect the students' work"
          git push --quiet origin "HEAD:refs/heads/$BRANCH"
          echo "commit=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"

  grade:
    name: Grade
    needs: collect
    runs-on: ubuntu-24.04
    timeout-minutes: 60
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
          python-version: "3.13"
      - run: pip install .
      - name: Grade
        env:
          EARLIER: ${{ needs.collect.outputs.earlier }}
          HOMEWORK: ${{ needs.collect.outputs.homework }}
          K: ${{ matrix.shard }}
          N: ${{ strategy.job-total }}
        run: |
          options=(--course course.toml --homework "$HOMEWORK" --shard "$K/$N" --out "shards/$K")
          if [ -f roster.csv ]; then options+=(--roster roster.csv); fi
          marks="marks${HOMEWORK:+-$HOMEWORK}"
          for file in "$marks.csv" "$marks"/*.csv; do
            if [ -f "$file" ]; then options+=(--marks "$file"); fi
          done
          read -ra earlier <<< "$EARLIER"
          autograder grade collected "${options[@]}" ${EARLIER:+--after} "${earlier[@]}"
      # If the grader failed for one student, the others' marks are still wanted.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shards
          include-hidden-files: true # a student's file may be one
          overwrite: true
          retention-days: 7

  merge:
    name: Merge
    needs: [collect, grade]
    if: ${{ !cancelled() && needs.collect.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read # to check out
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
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
