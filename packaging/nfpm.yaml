# What both packages hold. packaging/build adds rpm/nfpm.yaml or deb/nfpm.yaml, and runs from a folder with "build" in it.
name: condor-balancer
version: ${VERSION}
arch: ${GOARCH}
maintainer: The condor-balancer project
license: Apache-2.0
description: Keeps an HTCondor pool packed, and groups of jobs within their limits.
scripts:
  postinstall: packaging/postinstall
  preremove: packaging/preremove
contents:
  - {src: build/condor-balancer, dst: /usr/bin/condor-balancer}
  - {src: packaging/balancer.conf, dst: /etc/condor/balancer.conf, type: config|noreplace}
  - {src: packaging/systemd/*.service, dst: /usr/lib/systemd/system/}
  - {src: packaging/systemd/*.timer, dst: /usr/lib/systemd/system/}
  - {src: packaging/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/condor-balancer.conf}
  - {src: packaging/systemd/condor.service.conf, dst: /usr/share/condor-balancer/}
  - {src: packaging/systemd/system.slice.conf, dst: /usr/share/condor-balancer/}
  - {src: packaging/prometheus/alerts.yml, dst: /usr/share/condor-balancer/}
  - {src: packaging/grafana/dashboard.json, dst: /usr/share/condor-balancer/}
  - {src: examples, dst: /usr/share/condor-balancer/examples}
  - {src: build/man/*.gz, dst: /usr/share/man/man1/}
  - {src: build/completion.bash, dst: /usr/share/bash-completion/completions/condor-balancer}
  - {src: build/completion.zsh, dst: /usr/share/zsh/site-functions/_condor-balancer}
  - {src: build/completion.fish, dst: /usr/share/fish/vendor_completions.d/condor-balancer.fish}
  - {src: docs/*.md, dst: /usr/share/doc/condor-balancer/}
  - {src: CHANGELOG.md, dst: /usr/share/doc/condor-balancer/}
  - {src: LICENSE, dst: /usr/share/doc/condor-balancer/}
  - {src: build/*.LICENSE, dst: /usr/share/doc/condor-balancer/}
