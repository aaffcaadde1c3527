# The routing service on Cloud Run. This file has not been run.
# Put in your image, create both secrets, and: gcloud run services replace deploy/cloud-run.yaml
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: jevex-route
spec:
  template:
    metadata:
      annotations:
        # Routes live in memory, so a second instance would decide the same turn again.
        autoscaling.knative.dev/maxScale: "1"
    spec:
      containerConcurrency: 250
      containers:
        - image: YOUR_IMAGE
          ports:
            - containerPort: 8080
          env:
            - name: TYPESAFE_API_KEY
              valueFrom:
                secretKeyRef: { name: typesafe-api-key, key: latest }
            - name: JEVEX_ROUTE_TOKEN
              valueFrom:
                secretKeyRef: { name: jevex-route-token, key: latest }
          startupProbe:
            httpGet: { path: /healthz }
