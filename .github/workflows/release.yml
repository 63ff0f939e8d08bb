# Publishes the assignment to the students' repository. docs/tas.md has the set-up.
name: release

on:
  workflow_dispatch:
    inputs:
      homework:
        description: The NAME of a [homework.NAME] in course.toml, if it has several
        default: ""

permissions: {}

concurrency:
  group: release

defaults:
  run:
    shell: bash

jobs:
  release:
    name: Check and publish
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      # The API's `private` is also true of an internal repository, which a university can read.
      - name: Refuse to run unless the repository is private
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ "$(gh api "repos/$GITHUB_REPOSITORY" --jq .visibility)" != private ]; then
            echo "::error::This repository holds the solutions, so it must be private."
            exit 1
          fi

      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"

      - name: Install
        run: pip install --editable ".[release]"

      - name: Run the release checks
        run: autograder release --check --course course.toml

      - name: Publish
        env:
          HOMEWORK: ${{ inputs.homework }}
          STUDENT_REPOSITORY: ${{ vars.STUDENT_REPOSITORY }}
          RELEASE_TOKEN: ${{ secrets.RELEASE_TOKEN }}
          # Git runs this when it needs the password, so no URL, argument or file holds the token.
          HELPER: '!f() { echo username=x-access-token; echo "password=$RELEASE_TOKEN"; }; f'
        run: |
          : "${STUDENT_REPOSITORY:?Set this repository variable}" "${RELEASE_TOKEN:?Set this secret}"
          with_token() { git -c credential.helper= -c credential.helper="$HELPER" "$@"; }
          with_token clone -- "$STUDENT_REPOSITORY" "$RUNNER_TEMP/students"
          env -u RELEASE_TOKEN autograder release --to "$RUNNER_TEMP/students" \
            --course course.toml --homework "$HOMEWORK"
          with_token -C "$RUNNER_TEMP/students" push origin HEAD
