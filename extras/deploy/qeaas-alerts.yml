# Alert rules for Prometheus. The thresholds are a start; fit them to your fleet.
groups:
  - name: qeaas
    rules:
      - alert: QeaasDown
        expr: up{job="qeaas"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "qeaas at {{ $labels.instance }} does not answer."

      # The second half catches a quarantine that began and ended between two scrapes.
      - alert: QeaasSourceQuarantined
        expr: >
          (qeaas_source_healthy == 0 and qeaas_source_failures_total > 0)
          or increase(qeaas_source_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} is or was just in quarantine. `qeaas history` says why."

      # A server that has never had a hardware source has no series for one, and stays quiet.
      - alert: QeaasDirectPathDown
        expr: qeaas_direct_available == 0 and ignoring (source) qeaas_source_healthy
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "qeaas at {{ $labels.instance }} has no hardware source that works."

      # Over 10 refusals in 10 minutes, and over twice the rate of the hour before.
      # A timeout is packet loss rather than a refusal.
      - alert: QeaasRefusalsRising
        expr: >
          sum without (reason) (increase(qeaas_refusals_total{reason!="timeout"}[10m])) > 10
          unless
          sum without (reason) (rate(qeaas_refusals_total{reason!="timeout"}[10m]))
          <= 2 * sum without (reason) (rate(qeaas_refusals_total{reason!="timeout"}[1h] offset 10m))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "qeaas at {{ $labels.instance }} refuses more clients than before. See its log."

      # Silent means not heard for the server's --silent-after, a day by default.
      - alert: QeaasDevicesSilent
        expr: qeaas_devices{state="silent"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} devices have gone silent. See `qeaas devices --silent`."

      - alert: QeaasTrouble
        expr: qeaas_troubles > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "qeaas at {{ $labels.instance }} has a {{ $labels.kind }} fault. See its log."
