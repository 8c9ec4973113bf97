# The service reads the queue's URL from the secret web/jobs.
apiVersion: sqs.aws.m.upbound.io/v1beta1
kind: Queue
metadata:
  name: jobs
  namespace: web
spec:
  forProvider:
    region: us-east-1
    name: web-jobs
    visibilityTimeoutSeconds: 120
  writeConnectionSecretToRef:
    name: jobs
