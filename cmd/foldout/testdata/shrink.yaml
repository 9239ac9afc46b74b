{kind: Deployment, name: metal, replicas: 8, template: {os: "41.2", firmware: "2.10"}}
