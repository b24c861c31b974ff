plugins { java }

repositories {
    mavenLocal { content { includeGroup("dev.gemmguard") } }
    mavenCentral()
}

dependencies {
    testImplementation("dev.gemmguard:gemmguard:0.1.0")
    testImplementation("org.junit.jupiter:junit-jupiter:5.14.5")
    testRuntimeOnly("org.junit.platform:junit-platform-launcher")
}

tasks.test {
    useJUnitPlatform()
    // Goldens, profiles, drivers and environment variables all change the verdict, and Gradle tracks none of them.
    doNotTrackState("accuracy depends on more than the sources")
    // Gradle prints no failure messages without this.
    testLogging { setExceptionFormat("full") }
    systemProperties(providers.systemPropertiesPrefixedBy("gemmguard.").get())
    systemProperties(providers.systemPropertiesPrefixedBy("kernel.").get())
    systemProperties(providers.systemPropertiesPrefixedBy("stats.").get())
    // One name for all forks of a run, so that they share a report.
    doFirst { (this as Test).systemProperty("gemmguard.run", System.currentTimeMillis()) }
}
