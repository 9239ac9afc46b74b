# Scrapes `foldout serve --http 127.0.0.1:8080`, and loads the alert rules beside this file.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: foldout
    static_configs:
      - targets: [127.0.0.1:8080]
      # For the pod of examples/kubernetes/drive, the engine and the driver:
      # - targets: [foldout.foldout.svc:8081, foldout.foldout.svc:8082]
    # If the server asks for a token, the read-only one will do:
    # authorization: {credentials_file: /etc/prometheus/foldout-read-token}
