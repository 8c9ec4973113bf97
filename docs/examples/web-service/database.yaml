# PostgreSQL, open to the public subnet alone. The service reads its address and password from the secret web/database.
apiVersion: rds.aws.m.upbound.io/v1beta1
kind: SubnetGroup
metadata:
  name: web
  namespace: web
spec:
  forProvider:
    region: us-east-1
    subnetIdSelector:
      matchLabels:
        tier: private
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: SecurityGroup
metadata:
  name: database
  namespace: web
spec:
  forProvider:
    region: us-east-1
    name: web-database
    description: The database of the web service
    vpcIdRef:
      name: web
---
apiVersion: ec2.aws.m.upbound.io/v1beta1
kind: SecurityGroupIngressRule
metadata:
  name: postgres
  namespace: web
spec:
  forProvider:
    region: us-east-1
    securityGroupIdRef:
      name: database
    cidrIpv4: 10.40.0.0/24
    ipProtocol: tcp
    fromPort: 5432
    toPort: 5432
---
apiVersion: rds.aws.m.upbound.io/v1beta1
kind: Instance
metadata:
  name: web
  namespace: web
spec:
  forProvider:
    region: us-east-1
    identifier: web
    engine: postgres
    instanceClass: db.t4g.micro
    allocatedStorage: 20
    storageEncrypted: true
    dbName: web
    username: web
    autoGeneratePassword: true
    passwordSecretRef:
      name: database-password
      key: password
    dbSubnetGroupNameRef:
      name: web
    vpcSecurityGroupIdRefs:
      - name: database
    skipFinalSnapshot: true # Removing this manifest then leaves no copy of the data.
  writeConnectionSecretToRef:
    name: database
