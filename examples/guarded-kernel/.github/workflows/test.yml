name: test
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      # GemmGuard is built from source; this expects it as a submodule.
      - run: mvn -B -q -f gemmguard/pom.xml install -Dmaven.test.skip
      - run: mvn -B test
      - if: always()
        run: cat target/gemmguard/error-budget.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gemmguard-report
          path: target/gemmguard
