# Add to .gitlab-ci.yml. Replace `src` with your package, and GEXPLORE with a wheel or a Git URL
# of gexplore.
explore:
  image: python:3.12
  variables:
    GIT_DEPTH: "0" # for --since
  cache:
    key: gexplore
    paths: [.gexplore]
    when: always # a run with findings has a corpus worth keeping too
  script:
    - pip install torch --index-url https://download.pytorch.org/whl/cpu
    - pip install . GEXPLORE
    - >
      gexplore fuzz src --time 2m
      ${CI_MERGE_REQUEST_DIFF_BASE_SHA:+--since "$CI_MERGE_REQUEST_DIFF_BASE_SHA"}
      --junit junit.xml --cobertura coverage.xml --html gexplore.html
  artifacts:
    when: always
    paths: [gexplore.html]
    reports:
      junit: junit.xml
      coverage_report: { coverage_format: cobertura, path: coverage.xml }
