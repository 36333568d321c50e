# Three nodes on your own PostgreSQL and Redis. Push the image to your registry and name it below, then:
# kubectl create secret generic yfork --from-literal=YFORK_SECRET=… --from-literal=YFORK_POSTGRES=… --from-literal=YFORK_REDIS=…
# kubectl apply -f deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: yfork
spec:
  replicas: 3
  # Nodes of two releases refuse each other, so the old ones all stop first. Editors reconnect by themselves.
  strategy:
    type: Recreate
  selector:
    matchLabels: { app.kubernetes.io/name: yfork }
  template:
    metadata:
      labels: { app.kubernetes.io/name: yfork }
    spec:
      automountServiceAccountToken: false
      # A Service named yfork would otherwise set YFORK_* variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: yfork }
      containers:
        - name: yfork
          image: yfork:0.2.0
          env:
            - { name: YFORK_METRICS_LISTEN, value: "0.0.0.0:9100" }
          envFrom:
            - secretRef: { name: yfork }
          ports:
            - { name: http, containerPort: 1234 }
            - { name: metrics, containerPort: 9100 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Lets the Service stop sending new clients before the node stops taking them.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: yfork
spec:
  selector: { app.kubernetes.io/name: yfork }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: yfork
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: yfork }
