version: "2"
linters:
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - intrange
    - misspell
    - nilnil
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 35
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
          files: ["**/internal/classad/*.go", "**/internal/htcondor/config/*.go", "**/internal/groupcount/*.go", "!$test"]
          list-mode: lax
          allow: [condor-balancer/internal/classad]
          deny:
            - {pkg: condor-balancer, desc: these know nothing of a pool}
        pool:
          files: ["**/internal/pool/*.go", "!$test"]
          list-mode: lax
          allow: [condor-balancer/internal/classad, condor-balancer/internal/config]
          deny:
            - {pkg: condor-balancer, desc: a pool knows no policy}
        deciding:
          files:
            - "**/internal/plan/action/*.go"
            - "**/internal/plan/admit/*.go"
            - "**/internal/act/gate/*.go"
            - "**/internal/pool/match/*.go"
            - "**/internal/plan/*.go"
            - "**/internal/policy/*.go"
            - "**/internal/plan/quota/*.go"
            - "**/internal/rank/*.go"
            - "**/internal/plan/reserve/*.go"
            - "**/internal/pool/steer/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: deciding does no I/O}
            - {pkg: condor-balancer/internal/condor, desc: deciding does no I/O}
            - {pkg: condor-balancer/internal/journal, desc: deciding does no I/O}
            - {pkg: condor-balancer/internal/daemon, desc: the loop calls the planner}
            - {pkg: condor-balancer/internal/report, desc: output comes after deciding}
        tools:
          files: ["**/internal/**", "**/cmd/**", "!**/internal/htcondor/tools/*.go", "!**/internal/groupcount/mip/*.go", "!**/internal/htcondor/config/*.go", "!$test"]
          deny:
            - {pkg: os/exec, desc: package condor runs HTCondor's tools}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests make files for other users, draw seeded numbers, and read best with the fixture's names in scope.
      - {path: '_test\.go|(^|/)test/|/oracle/', linters: [gosec]}
      - {path: '_test\.go', text: 'dot.imports|dot imports'}
      # A value is a union, and this file alone converts its pointer.
      - {path: 'classad/value\.go', text: G103}
formatters:
  enable: [gofmt]
