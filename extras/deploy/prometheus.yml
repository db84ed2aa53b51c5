# For a Prometheus on the same machine as `qeaas serve`. If you have a prometheus.yml already,
# add these two entries to it. qeaas-alerts.yml must lie in the same folder.
rule_files:
  - qeaas-alerts.yml

scrape_configs:
  - job_name: qeaas
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:8433"]
