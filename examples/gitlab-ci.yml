# Add to .gitlab-ci.yml, and set QUALITY_GATE_REPOSITORY to the URL of your copy of quality-gate.
model-gate:
  image: python:3.12
  before_script:
    - pip install "git+$QUALITY_GATE_REPOSITORY"
  script:
    - quality-gate check gate.yaml predictions.csv --junit gate.xml --html gate.html --meta "commit=$CI_COMMIT_SHA"
  artifacts:
    when: always
    paths: [gate.html]
    reports:
      junit: gate.xml
