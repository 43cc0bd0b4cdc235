apiVersion: apps/v1
kind: Deployment
metadata:
  name: capcast
spec:
  replicas: 1
  strategy:
    type: Recreate # a store has one server at a time
  template:
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: capcast
        image: capcast
        ports:
        - name: http
          containerPort: 9847
        readinessProbe:
          httpGet: {path: /healthz, port: http}
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          initialDelaySeconds: 30
          timeoutSeconds: 5
        resources:
          requests: {cpu: 250m, memory: 2Gi}
          limits: {memory: 2Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: config, mountPath: /etc/capcast, readOnly: true}
        - {name: data, mountPath: /data}
        - {name: tmp, mountPath: /tmp}
      volumes:
      - name: config
        configMap: {name: capcast}
      - name: data
        persistentVolumeClaim: {claimName: capcast}
      - name: tmp
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: capcast
spec:
  ports:
  - {name: http, port: 9847, targetPort: http}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: capcast
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
