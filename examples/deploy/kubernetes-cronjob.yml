# Needs an image that has batchrun and tzdata, a ConfigMap with jobs.yaml, and a volume whose file
# system has working locks. The ConfigMap is read-only, so jobs write to absolute paths under /data.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: batchrun
spec:
  # This only wakes batchrun. The fire times and their catching up are those of jobs.yaml.
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 60
          containers:
            - name: batchrun
              image: example.com/your-image-with-batchrun
              command: [batchrun, schedule, /jobs/jobs.yaml, --once, --state, /data/state.db]
              volumeMounts:
                - {name: jobs, mountPath: /jobs, readOnly: true}
                - {name: data, mountPath: /data}
          volumes:
            - name: jobs
              configMap: {name: batchrun-jobs}
            - name: data
              persistentVolumeClaim: {claimName: batchrun-data}
