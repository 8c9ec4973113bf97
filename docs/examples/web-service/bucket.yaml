# A bucket's name is unique across all of AWS, so change this one before you deploy it.
apiVersion: s3.aws.m.upbound.io/v1beta1
kind: Bucket
metadata:
  name: web-uploads
  namespace: web
spec:
  forProvider:
    region: us-east-1
    tags:
      service: web
---
apiVersion: s3.aws.m.upbound.io/v1beta1
kind: BucketVersioning
metadata:
  name: web-uploads
  namespace: web
spec:
  forProvider:
    region: us-east-1
    bucketRef:
      name: web-uploads
    versioningConfiguration:
      status: Enabled
---
apiVersion: s3.aws.m.upbound.io/v1beta1
kind: BucketPublicAccessBlock
metadata:
  name: web-uploads
  namespace: web
spec:
  forProvider:
    region: us-east-1
    bucketRef:
      name: web-uploads
    blockPublicAcls: true
    blockPublicPolicy: true
    ignorePublicAcls: true
    restrictPublicBuckets: true
