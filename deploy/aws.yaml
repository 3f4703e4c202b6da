AWSTemplateFormatVersion: "2010-09-09"
Description: The network rules and roles that cluster.yaml needs

Parameters:
  Bucket:
    Type: String
    Description: The one bucket that the cluster may use
  KmsKey:
    Type: String
    Description: The ARN of the KMS key that encrypts the bucket, if it has a key of your own
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[a-z0-9-]+)?'
    ConstraintDescription: must be a key's ARN, and not an alias
  Vpc:
    Type: AWS::EC2::VPC::Id
  Subnet:
    Type: AWS::EC2::Subnet::Id
    Description: A private subnet with a NAT gateway, for installing packages
  OfficeNetwork:
    Type: String
    Description: The private addresses that may use SSH and the endpoint, such as 10.8.0.0/24
    AllowedPattern: '(10|172\.(1[6-9]|2[0-9]|3[01])|192\.168)(\.\d+){2,3}/(1[6-9]|2[0-9]|3[0-2])'
  Image:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id

Conditions:
  HasKmsKey: { Fn::Not: [{ Fn::Equals: [{ Ref: KmsKey }, ""] }] }

Resources:
  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: masm-ray nodes
      VpcId: { Ref: Vpc }
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: { Ref: OfficeNetwork } }
        - { IpProtocol: tcp, FromPort: 8000, ToPort: 8000, CidrIp: { Ref: OfficeNetwork } }
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: { Ref: SecurityGroup }
      IpProtocol: "-1"
      SourceSecurityGroupId: { Ref: SecurityGroup }

  BucketAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:ListBucket]
            Resource: { Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}" }
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: { Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}/*" }
  KeyAccess:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasKmsKey
    Properties:
      Roles: [{ Ref: HeadRole }, { Ref: WorkerRole }]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [kms:Decrypt, kms:GenerateDataKey]
            Resource: { Ref: KmsKey }
            Condition: { StringLike: { kms:ViaService: s3.*.amazonaws.com* } }

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: sts:AssumeRole, Principal: { Service: ec2.amazonaws.com } }
      ManagedPolicyArns: [{ Ref: BucketAccess }]
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: sts:AssumeRole, Principal: { Service: ec2.amazonaws.com } }
      ManagedPolicyArns: [{ Ref: BucketAccess }]
      Policies:
        - PolicyName: autoscaling
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ec2:Describe*, ec2:RunInstances]
                Resource: "*"
              - Effect: Allow
                Action: [ec2:CreateTags]
                Resource: "*"
                Condition: { StringEquals: { ec2:CreateAction: RunInstances } }
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: "*"
                Condition: { StringEquals: { aws:ResourceTag/ray-cluster-name: masm-ray } }
              - Effect: Allow
                Action: [iam:PassRole]
                Resource: { Fn::GetAtt: [WorkerRole, Arn] }

  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { InstanceProfileName: masm-ray-head, Roles: [{ Ref: HeadRole }] }
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: { InstanceProfileName: masm-ray-worker, Roles: [{ Ref: WorkerRole }] }

Outputs:
  Image: { Value: { Ref: Image } }
  SecurityGroup: { Value: { Ref: SecurityGroup } }
  Subnet: { Value: { Ref: Subnet } }
