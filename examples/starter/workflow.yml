# Checks and tests every ruleset and scenario. picomesh must be among this project's devDependencies.
name: KRL
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci
      - run: node_modules/.bin/krl-check --format github --max-warnings 0 rulesets
      - run: node_modules/.bin/engine test --require-tests
