# Add to .gitlab-ci.yml, and set the variable LABEL_AUDIT_URL to label-audit's git URL.
labels:
  image: python:3.13
  script:
    - pip install "git+$LABEL_AUDIT_URL"
    - label-audit check --color always --report labels.xml --report labels.html
  artifacts:
    when: always
    paths:
      - labels.html
    reports:
      junit: labels.xml
