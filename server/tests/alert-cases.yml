# For `promtool test rules`. Each instance is one situation, sampled every minute.
rule_files: [../../extras/deploy/qeaas-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'qeaas_direct_available{instance="no hardware"}', values: 0x90}
      - {series: 'qeaas_devices{instance="no hardware", state="silent"}', values: 0x90}
      - {series: 'qeaas_devices{instance="no hardware", state="enrolled"}', values: 5x90}
      - {series: 'qeaas_troubles{instance="no hardware", kind="worker"}', values: 0x90}
      - {series: 'up{instance="no hardware", job="qeaas"}', values: 1x90}

      - {series: 'qeaas_direct_available{instance="failed"}', values: 1x19 0x70}
      - {series: 'qeaas_source_healthy{instance="failed", source="a"}', values: 1x19 0x70}
      - {series: 'qeaas_source_failures_total{instance="failed", source="a"}', values: 0x19 1x70}

      - {series: 'qeaas_direct_available{instance="blinked"}', values: 1x90}
      - {series: 'qeaas_source_healthy{instance="blinked", source="a"}', values: 1x90}
      - {series: 'qeaas_source_failures_total{instance="blinked", source="a"}', values: 0x82 1x7}

      - {series: 'qeaas_refusals_total{instance="steady", reason="unknown"}', values: 0+5x90}
      - {series: 'qeaas_refusals_total{instance="lossy", reason="timeout"}', values: 0x80 0+50x9}
      - {series: 'qeaas_refusals_total{instance="rising", reason="revoked"}', values: 0x80 0+5x9}
      - {series: 'qeaas_refusals_total{instance="new", reason="revoked"}', values: _x81 0+5x9}
      - {series: 'qeaas_devices{instance="quiet", state="silent"}', values: 0x60 3x29}
      - {series: 'qeaas_troubles{instance="ill", kind="registry"}', values: 0x60 1x29}
      - {series: 'up{instance="gone", job="qeaas"}', values: 1x60 0x29}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 88m
        exp_samples:
          - {labels: '{alertname="QeaasDirectPathDown", instance="failed"}', value: 1}
          - {labels: '{alertname="QeaasSourceQuarantined", instance="failed"}', value: 1}
          - {labels: '{alertname="QeaasSourceQuarantined", instance="blinked"}', value: 1}
          - {labels: '{alertname="QeaasRefusalsRising", instance="rising"}', value: 1}
          - {labels: '{alertname="QeaasRefusalsRising", instance="new"}', value: 1}
          - {labels: '{alertname="QeaasDevicesSilent", instance="quiet"}', value: 1}
          - {labels: '{alertname="QeaasTrouble", instance="ill"}', value: 1}
          - {labels: '{alertname="QeaasDown", instance="gone"}', value: 1}
