apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- capcast.yaml
configMapGenerator:
- name: capcast
  files:
  - capcast.toml
labels:
- pairs:
    app.kubernetes.io/name: capcast
  includeSelectors: true
