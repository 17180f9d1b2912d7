version: "2"
run:
  build-tags: [soak]
linters:
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - gocyclo
    - gosec
    - intrange
    - lll
    - misspell
    - nilnil
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 25
    gocyclo:
      min-complexity: 23
    lll:
      line-length: 120
      tab-width: 1
    nolintlint:
      require-explanation: true
      require-specific: true
    gosec:
      # Reading the files and running the tools that an administrator names is what the program is for.
      # errcheck covers G104, and no random number here is a secret.
      excludes: [G104, G115, G204, G304, G404, G602, G702, G703]
    gocritic:
      disabled-checks: [ifElseChain]
    staticcheck:
      checks: [all, -QF1001, -QF1008]
    # Imports point from the loop toward the languages, never back.
    depguard:
      rules:
        languages-and-solver:
          files:
            - "**/internal/classad/**"
            - "**/internal/htcondor/config/**"
            - "**/internal/groupcount/**"
            - "!$test"
          list-mode: lax
          allow:
            - condor-balancer/internal/classad
            - condor-balancer/internal/groupcount
          deny:
            - {pkg: condor-balancer, desc: these know nothing of a pool}
        pool:
          files:
            - "**/internal/pool/**"
            - "!**/pooltest/**"
            - "!**/anonymize/**"
            - "!$test"
          list-mode: lax
          allow:
            - condor-balancer/internal/classad
            - condor-balancer/internal/htcondor/config
            - condor-balancer/internal/pool
            - condor-balancer/internal/statefile
          deny:
            - {pkg: condor-balancer, desc: a pool knows no policy}
        negotiator:
          files:
            - "**/internal/negotiator/**"
            - "!$test"
          deny:
            - {pkg: condor-balancer/internal/plan, desc: the model knows nothing of a plan}
            - {pkg: condor-balancer/internal/forecast, desc: the model knows nothing of a plan}
        deciding:
          files:
            - "**/internal/plan/**"
            - "**/internal/rank/**"
            - "**/internal/negotiator/**"
            - "**/internal/advise/*.go"
            - "**/internal/act/gate/**"
            - "**/internal/policy/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: deciding does no I/O and makes no sentence}
            - {pkg: condor-balancer/internal/htcondor/tools, desc: deciding does no I/O and makes no sentence}
            - {pkg: condor-balancer/internal/act/journal, desc: deciding does no I/O and makes no sentence}
            - {pkg: condor-balancer/internal/daemon, desc: deciding does no I/O and makes no sentence}
            - {pkg: condor-balancer/internal/sim, desc: deciding does no I/O and makes no sentence}
            - {pkg: condor-balancer/internal/view, desc: deciding does no I/O and makes no sentence}
        stages:
          files:
            - "**/internal/plan/index/**"
            - "**/internal/plan/draft/**"
            - "**/internal/plan/clearing/**"
            - "**/internal/plan/repair/**"
            - "**/internal/plan/admit/**"
            - "**/internal/plan/quota/**"
            - "**/internal/plan/wide/**"
            - "**/internal/plan/maintain/**"
            - "!$test"
          deny:
            - {pkg: condor-balancer/internal/plan/repair, desc: no stage calls another}
            - {pkg: condor-balancer/internal/plan/admit, desc: no stage calls another}
            - {pkg: condor-balancer/internal/plan/quota, desc: no stage calls another}
            - {pkg: condor-balancer/internal/plan/wide, desc: no stage calls another}
            - {pkg: condor-balancer/internal/plan/maintain, desc: no stage calls another}
            - {pkg: condor-balancer/internal/plan$, desc: no stage calls another}
        acting-and-views:
          files:
            - "**/internal/act/**"
            - "**/internal/view/**"
            - "**/internal/advise/**"
            - "**/internal/htcondor/**"
            - "!$test"
          list-mode: lax
          allow:
            - condor-balancer/internal/sim/outcome
          deny:
            - {pkg: condor-balancer/internal/daemon, desc: the loop calls these}
            - {pkg: condor-balancer/internal/sim, desc: the loop calls these}
        tools:
          files:
            - "**/internal/**"
            - "**/cmd/**"
            - "!**/htcondor/command/*.go"
            - "!**/groupcount/mip/*.go"
            - "!**/htcondor/config/*.go"
            - "!$test"
          deny:
            - {pkg: os/exec, desc: package command runs HTCondor's tools}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests make files for other users, draw seeded numbers, and read best with the fixture's names in scope.
      - {path: '_test\.go|(^|/)test/|/oracle/', linters: [gosec]}
      # A test's subtests and tables nest, and each level counts.
      - {path: '_test\.go', text: 'cognitive complexity 2\d '}
      - {path: '_test\.go', text: 'dot.imports|dot imports'}
      # A value is a union, and this file alone converts its pointer.
      - {path: 'classad/value\.go', text: G103}
formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 1
      shorten-comments: false
      reformat-tags: false
      chain-split-dots: false
